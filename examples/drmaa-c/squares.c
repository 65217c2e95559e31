/* Has five jobs each square their index, and adds up the results as they come. */
#include <drmaa.h>
#include <stdio.h>
#include <stdlib.h>

enum { jobs = 5 };

static char diagnosis[DRMAA_ERROR_STRING_BUFFER];
#define DIAGNOSIS diagnosis, sizeof diagnosis

static void check(int code) {
    if (code != DRMAA_ERRNO_SUCCESS) {
        fprintf(stderr, "squares: %s\n", diagnosis);
        exit(1);
    }
}

static void submit(void) {
    const char *args[] = {"-c", "exit $(($1 * $1))", "square", DRMAA_PLACEHOLDER_INCR, NULL};
    drmaa_job_template_t *jt;
    drmaa_job_ids_t *ids;

    check(drmaa_allocate_job_template(&jt, DIAGNOSIS));
    check(drmaa_set_attribute(jt, DRMAA_REMOTE_COMMAND, "sh", DIAGNOSIS));
    check(drmaa_set_vector_attribute(jt, DRMAA_V_ARGV, args, DIAGNOSIS));
    check(drmaa_set_attribute(jt, DRMAA_WCT_HLIMIT, "1:00", DIAGNOSIS));
    check(drmaa_run_bulk_jobs(&ids, jt, 1, jobs, 1, DIAGNOSIS));
    drmaa_release_job_ids(ids);
    check(drmaa_delete_job_template(jt, DIAGNOSIS));
}

/* Returns the exit status of the next job to end. */
static int next_result(void) {
    char id[DRMAA_JOBNAME_BUFFER];
    int status, exited, result;

    check(drmaa_wait(DRMAA_JOB_IDS_SESSION_ANY, id, sizeof id, &status, DRMAA_TIMEOUT_WAIT_FOREVER, NULL, DIAGNOSIS));
    check(drmaa_wifexited(&exited, status, DIAGNOSIS));
    if (!exited) {
        fprintf(stderr, "squares: job %s did not finish; run: gw why %s\n", id, id);
        exit(1);
    }
    check(drmaa_wexitstatus(&result, status, DIAGNOSIS));
    return result;
}

int main(void) {
    int sum = 0;

    check(drmaa_init(NULL, DIAGNOSIS));
    submit();
    for (int i = 0; i < jobs; i++)
        sum += next_result();
    check(drmaa_exit(DIAGNOSIS));
    printf("sum = %d\n", sum);
    return 0;
}
