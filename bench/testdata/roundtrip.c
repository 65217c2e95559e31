/* roundtrip N: runs /bin/true N times in turn, and prints the nanoseconds that each took. */
#include <drmaa.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

static char diagnosis[DRMAA_ERROR_STRING_BUFFER];
#define DIAGNOSIS diagnosis, sizeof diagnosis

static void check(int code) {
    if (code != DRMAA_ERRNO_SUCCESS) {
        fprintf(stderr, "%s\n", diagnosis);
        exit(1);
    }
}

static long long now(void) {
    struct timespec t;
    clock_gettime(CLOCK_MONOTONIC, &t);
    return t.tv_sec * 1000000000LL + t.tv_nsec;
}

static long long round_trip(drmaa_job_template_t *jt) {
    char id[DRMAA_JOBNAME_BUFFER], ended[DRMAA_JOBNAME_BUFFER];
    int status, exited, exit_status;
    drmaa_attr_values_t *usage;

    long long start = now();
    check(drmaa_run_job(id, sizeof id, jt, DIAGNOSIS));
    check(drmaa_wait(id, ended, sizeof ended, &status, 60, &usage, DIAGNOSIS));
    long long took = now() - start;

    drmaa_release_attr_values(usage);
    check(drmaa_wifexited(&exited, status, DIAGNOSIS));
    check(drmaa_wexitstatus(&exit_status, status, DIAGNOSIS));
    if (!exited || exit_status != 0) {
        fprintf(stderr, "job %s did not succeed\n", id);
        exit(1);
    }
    return took;
}

int main(int argc, char **argv) {
    drmaa_job_template_t *jt;
    check(drmaa_init(NULL, DIAGNOSIS));
    check(drmaa_allocate_job_template(&jt, DIAGNOSIS));
    check(drmaa_set_attribute(jt, DRMAA_REMOTE_COMMAND, "/bin/true", DIAGNOSIS));
    check(drmaa_set_attribute(jt, DRMAA_WD, getenv("HOME"), DIAGNOSIS));
    check(drmaa_set_attribute(jt, DRMAA_OUTPUT_PATH, ":/dev/null", DIAGNOSIS));
    check(drmaa_set_attribute(jt, DRMAA_ERROR_PATH, ":/dev/null", DIAGNOSIS));
    for (int n = argc > 1 ? atoi(argv[1]) : 1; n > 0; n--)
        printf("%lld\n", round_trip(jt));
    check(drmaa_delete_job_template(jt, DIAGNOSIS));
    check(drmaa_exit(DIAGNOSIS));
    return 0;
}
