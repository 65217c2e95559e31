/* The whole of drmaa.h, as a program that is linked with the library sees it. */
#include "check.h"

#include <limits.h>
#include <malloc.h>
#include <dirent.h>
#include <time.h>

static drmaa_job_template_t *shell(const char *script) {
    drmaa_job_template_t *jt;
    OK(drmaa_allocate_job_template(&jt, D));
    OK(drmaa_set_attribute(jt, DRMAA_REMOTE_COMMAND, "/bin/sh", D));
    OK(drmaa_set_vector_attribute(jt, DRMAA_V_ARGV, LIST("-c", script), D));
    return jt;
}

static drmaa_job_template_t *with(drmaa_job_template_t *jt, const char *name, const char *value) {
    OK(drmaa_set_attribute(jt, name, value, D));
    return jt;
}

static drmaa_job_template_t *held(void) { return with(shell("true"), DRMAA_JS_STATE, DRMAA_SUBMISSION_STATE_HOLD); }

static void run(job_id id, drmaa_job_template_t *jt) {
    OK(drmaa_run_job(id, sizeof(job_id), jt, D));
    OK(drmaa_delete_job_template(jt, D));
}

static int state(const char *id) {
    int ps;
    OK(drmaa_job_ps(id, &ps, D));
    return ps;
}

/* Reaps a job, and asks every question about its status. */
static const char *outcome(const char *id) {
    static __thread char text[100];
    char name[DRMAA_SIGNAL_BUFFER];
    int status, exited, exit_status, signaled, dumped, aborted;
    OK(drmaa_wait(id, NULL, 0, &status, FOREVER, NULL, D));
    OK(drmaa_wifexited(&exited, status, D));
    OK(drmaa_wexitstatus(&exit_status, status, D));
    OK(drmaa_wifsignaled(&signaled, status, D));
    OK(drmaa_wtermsig(name, sizeof name, status, D));
    OK(drmaa_wcoredump(&dumped, status, D));
    OK(drmaa_wifaborted(&aborted, status, D));
    sprintf(text, "%s%s%s%s%s %d", exited ? "exited" : "", signaled ? "signaled " : "", name, dumped ? " dumped" : "",
            aborted ? "aborted" : "", exit_status);
    return text;
}

static void ends(drmaa_job_template_t *jt, const char *want) {
    job_id id;
    run(id, jt);
    const char *got = outcome(id);
    SAME(got, want);
}

static void about(void) {
    char text[DRMAA_DRMAA_IMPL_BUFFER];
    unsigned major, minor;
    OK(drmaa_version(&major, &minor, D));
    CHECK(major == 1 && minor == 0);
    OK(drmaa_get_DRM_system(text, sizeof text, D));
    SAME(text, "Gridwright");
    OK(drmaa_get_DRMAA_implementation(text, sizeof text, D));
    CHECK(strstr(text, "DRMAA for Gridwright ") == text);
    SAME(drmaa_strerror(DRMAA_ERRNO_NO_MORE_ELEMENTS), "no more elements");
    SAME(drmaa_strerror(DRMAA_ERRNO_NO_DEFAULT_CONTACT_STRING_SELECTED), "no default contact string is selected");
    SAME(drmaa_strerror(-7), "unknown error");
    SAME(drmaa_gw_strstatus(DRMAA_PS_USER_ON_HOLD), "DRMAA_PS_USER_ON_HOLD");
}

static void sessions(void) {
    char contact[DRMAA_CONTACT_BUFFER];
    job_id id, ended;
    about();
    OK(drmaa_get_contact(contact, sizeof contact, D));
    SAME(contact, "");
    REFUSED(INVALID_CONTACT_STRING, "nonsense", drmaa_init("nonsense", D));
    OK(drmaa_init(NULL, D));
    REFUSED(ALREADY_ACTIVE_SESSION, "drmaa_exit", drmaa_init(NULL, D));
    about();
    REFUSED(INVALID_ARGUMENT, "needs", drmaa_get_contact(contact, 12, D));
    OK(drmaa_get_contact(contact, sizeof contact, D));
    run(id, shell("exit 4"));
    OK(drmaa_exit(D));

    OK(drmaa_init("localhost", D));
    GIVES(INVALID_JOB, drmaa_wait(DRMAA_JOB_IDS_SESSION_ANY, NULL, 0, NULL, FOREVER, NULL, D));
    OK(drmaa_exit(D));

    int status;
    OK(drmaa_init(contact, D));
    OK(drmaa_wait(DRMAA_JOB_IDS_SESSION_ANY, ended, sizeof ended, &status, LONG_MAX, NULL, D));
    SAME(ended, id);
    CHECK(status == 4);
    OK(drmaa_exit(D));
}

static void no_session(void) {
    drmaa_job_template_t *jt, *other;
    drmaa_attr_names_t *names;
    drmaa_attr_values_t *values;
    drmaa_job_ids_t *ids;
    job_id text;
    int n;
    OK(drmaa_init("", D));
    jt = held();
    OK(drmaa_exit(D));
#define NEEDS_ONE(call) REFUSED(NO_ACTIVE_SESSION, "drmaa_init", call)
    NEEDS_ONE(drmaa_exit(D));
    NEEDS_ONE(drmaa_allocate_job_template(&other, D));
    NEEDS_ONE(drmaa_set_attribute(jt, DRMAA_WD, "/", D));
    NEEDS_ONE(drmaa_get_attribute(jt, DRMAA_WD, text, sizeof text, D));
    NEEDS_ONE(drmaa_set_vector_attribute(jt, DRMAA_V_ARGV, LIST("a"), D));
    NEEDS_ONE(drmaa_get_vector_attribute(jt, DRMAA_V_ARGV, &values, D));
    NEEDS_ONE(drmaa_get_attribute_names(&names, D));
    NEEDS_ONE(drmaa_get_vector_attribute_names(&names, D));
    NEEDS_ONE(drmaa_run_job(text, sizeof text, jt, D));
    NEEDS_ONE(drmaa_run_bulk_jobs(&ids, jt, 1, 2, 1, D));
    NEEDS_ONE(drmaa_control("0", DRMAA_CONTROL_HOLD, D));
    NEEDS_ONE(drmaa_job_ps("0", &n, D));
    NEEDS_ONE(drmaa_synchronize(LIST("0"), 0, 0, D));
    NEEDS_ONE(drmaa_wait("0", NULL, 0, NULL, 0, NULL, D));
    CHECK(!other && !values && !names && !ids);
    OK(drmaa_delete_job_template(jt, D));
}

static void attributes(void) {
    static const char *scalars[][2] = {
        {DRMAA_REMOTE_COMMAND, "a b"}, {DRMAA_WD, DRMAA_PLACEHOLDER_HD "/x"}, {DRMAA_JOB_NAME, "näme"},
        {DRMAA_JOB_CATEGORY, "big"}, {DRMAA_NATIVE_SPECIFICATION, " --cores 2"}, {DRMAA_JS_STATE, DRMAA_SUBMISSION_STATE_ACTIVE},
        {DRMAA_INPUT_PATH, ":in"}, {DRMAA_OUTPUT_PATH, "host:out"}, {DRMAA_ERROR_PATH, "err"}, {DRMAA_JOIN_FILES, "Y"},
        {DRMAA_TRANSFER_FILES, "eo"}, {DRMAA_START_TIME, "9:30"}, {DRMAA_DEADLINE_TIME, "2090/09/03 16:47:27 -07:00"},
        {DRMAA_WCT_HLIMIT, "1:90:00"}, {DRMAA_WCT_SLIMIT, "090"}, {DRMAA_DURATION_HLIMIT, "2:30"}, {DRMAA_DURATION_SLIMIT, "0"},
        {DRMAA_BLOCK_EMAIL, "1"}, {DRMAA_GW_REQUIREMENTS, "ARCH = \"i686\" & CPU_MHZ > 1000;"}, {DRMAA_GW_RANK, "CPU_MHZ;"},
        {DRMAA_GW_TYPE, DRMAA_GW_TYPE_MPI}, {DRMAA_GW_NP, "4"}, {DRMAA_GW_PRIORITY, "20"},
        {DRMAA_GW_RESCHEDULE_ON_FAILURE, "no"}, {DRMAA_GW_NUMBER_OF_RETRIES, "3"},
    };
    char text[DRMAA_ATTR_BUFFER], name[DRMAA_ATTR_BUFFER];
    drmaa_attr_names_t *names;
    drmaa_attr_values_t *values;
    size_t wide = -1, listed = 0, total = sizeof scalars / sizeof *scalars;
    int narrow[2] = {-1, -1};
    OK(drmaa_init(NULL, D));
    drmaa_job_template_t *jt = shell("true");

    OK(drmaa_get_attribute_names(&names, D));
    OK(drmaa_get_num_attr_names(names, &wide));
    OK(drmaa_get_num_attr_names(names, narrow));
    CHECK(wide == total && narrow[0] == (int)total && narrow[1] == -1);
    for (; drmaa_get_next_attr_name(names, name, sizeof name) == DRMAA_ERRNO_SUCCESS; listed++) {
        OK(drmaa_get_attribute(jt, name, text, sizeof text, D));
        OK(drmaa_set_attribute(jt, name, text, D)); /* so a template can be copied */
    }
    CHECK(listed == total);
    drmaa_release_attr_names(names);
    for (size_t i = 0; i < total; i++) {
        OK(drmaa_get_attribute(with(jt, scalars[i][0], scalars[i][1]), scalars[i][0], text, sizeof text, D));
        SAME(text, scalars[i][1]);
    }

    OK(drmaa_get_vector_attribute_names(&names, D));
    for (listed = 0; drmaa_get_next_attr_name(names, name, sizeof name) == DRMAA_ERRNO_SUCCESS; listed++) {
        OK(drmaa_set_vector_attribute(jt, name, LIST("a=1", "b=2 c"), D));
        OK(drmaa_get_vector_attribute(jt, name, &values, D));
        OK(drmaa_get_num_attr_values(values, &wide));
        CHECK(wide == 2);
        OK(drmaa_get_next_attr_value(values, text, sizeof text));
        OK(drmaa_get_next_attr_value(values, text, sizeof text));
        SAME(text, "b=2 c");
        GIVES(NO_MORE_ELEMENTS, drmaa_get_next_attr_value(values, text, sizeof text));
        drmaa_release_attr_values(values);
    }
    CHECK(listed == 6);
    drmaa_release_attr_names(names);

    REFUSED(INVALID_ARGUMENT, "did you mean drmaa_wd", drmaa_set_attribute(jt, "drmaa_cwd", "/", D));
    REFUSED(INVALID_ARGUMENT, "unknown", drmaa_get_vector_attribute(jt, "", &values, D));
    REFUSED(INVALID_ARGUMENT, "vector", drmaa_set_attribute(jt, DRMAA_V_EMAIL, "x", D));
    REFUSED(INVALID_ATTRIBUTE_FORMAT, "hh:mm", drmaa_set_attribute(jt, DRMAA_START_TIME, "noon", D));
    REFUSED(INVALID_ATTRIBUTE_VALUE, "25:00", drmaa_set_attribute(jt, DRMAA_START_TIME, "25:00", D));
    REFUSED(INVALID_ATTRIBUTE_FORMAT, "NAME=value", drmaa_set_vector_attribute(jt, DRMAA_V_ENV, LIST("A=1", "B"), D));
    OK(drmaa_get_attribute(jt, DRMAA_START_TIME, text, sizeof text, D));
    SAME(text, "9:30");
}

static void bad_pointers(void) {
    drmaa_attr_names_t *names;
    drmaa_attr_values_t *values;
    drmaa_job_ids_t *ids;
    job_id id, text;
    unsigned u;
    int n;
    OK(drmaa_init(NULL, NULL, 100));
    drmaa_job_template_t *jt = held(), *freed = held();
    run(id, freed);
    OK(drmaa_get_attribute_names(&names, D));
#define NULL_IN(call) REFUSED(INVALID_ARGUMENT, "NULL", call)
    NULL_IN(drmaa_version(NULL, &u, D));
    NULL_IN(drmaa_version(&u, NULL, D));
    NULL_IN(drmaa_get_contact(NULL, 100, D));
    NULL_IN(drmaa_get_DRM_system(NULL, 100, D));
    NULL_IN(drmaa_get_DRMAA_implementation(NULL, 100, D));
    NULL_IN(drmaa_allocate_job_template(NULL, D));
    NULL_IN(drmaa_set_attribute(jt, NULL, "x", D));
    NULL_IN(drmaa_set_attribute(jt, DRMAA_WD, NULL, D));
    NULL_IN(drmaa_get_attribute(jt, NULL, text, sizeof text, D));
    NULL_IN(drmaa_get_attribute(jt, DRMAA_WD, NULL, 100, D));
    NULL_IN(drmaa_set_vector_attribute(jt, DRMAA_V_ARGV, NULL, D));
    NULL_IN(drmaa_get_vector_attribute(jt, DRMAA_V_ARGV, NULL, D));
    NULL_IN(drmaa_get_attribute_names(NULL, D));
    NULL_IN(drmaa_get_vector_attribute_names(NULL, D));
    NULL_IN(drmaa_run_job(NULL, 100, jt, D));
    NULL_IN(drmaa_run_bulk_jobs(NULL, jt, 1, 2, 1, D));
    NULL_IN(drmaa_control(NULL, DRMAA_CONTROL_HOLD, D));
    NULL_IN(drmaa_job_ps(NULL, &n, D));
    NULL_IN(drmaa_job_ps(id, NULL, D));
    NULL_IN(drmaa_synchronize(NULL, 0, 0, D));
    NULL_IN(drmaa_wait(NULL, NULL, 0, NULL, 0, NULL, D));
    NULL_IN(drmaa_wifexited(NULL, 0, D));
    NULL_IN(drmaa_wexitstatus(NULL, 0, D));
    NULL_IN(drmaa_wifsignaled(NULL, 0, D));
    NULL_IN(drmaa_wtermsig(NULL, 100, 0, D));
    NULL_IN(drmaa_wcoredump(NULL, 0, D));
    NULL_IN(drmaa_wifaborted(NULL, 0, D));
    GIVES(INVALID_ARGUMENT, drmaa_get_next_attr_name(names, NULL, 100));
    GIVES(INVALID_ARGUMENT, drmaa_get_num_attr_names(names, NULL));
    GIVES(INVALID_ARGUMENT, drmaa_get_num_attr_names(names, (size_t *)NULL));

    void *strangers[] = {NULL, freed, text, (void *)1, names};
    for (int i = 0; i < 5; i++) {
        void *p = strangers[i];
#define STRANGE(call) REFUSED(INVALID_ARGUMENT, "template", call)
        STRANGE(drmaa_delete_job_template(p, D));
        STRANGE(drmaa_set_attribute(p, DRMAA_WD, "/", D));
        STRANGE(drmaa_get_vector_attribute(p, DRMAA_V_ARGV, &values, D));
        STRANGE(drmaa_run_job(text, sizeof text, p, D));
        STRANGE(drmaa_run_bulk_jobs(&ids, p, 1, 2, 1, D));
        GIVES(INVALID_ARGUMENT, drmaa_get_next_attr_value(p, text, sizeof text));
        GIVES(INVALID_ARGUMENT, drmaa_get_next_job_id(p, text, sizeof text));
        GIVES(INVALID_ARGUMENT, drmaa_get_num_job_ids(p, &n));
        drmaa_release_attr_names(p);
        drmaa_release_job_ids(p);
    }
    GIVES(INVALID_ARGUMENT, drmaa_get_next_attr_name(names, text, sizeof text));

    REFUSED(INVALID_JOB, "abc", drmaa_job_ps("abc", &n, D));
    REFUSED(INVALID_JOB, "99", drmaa_control("99", DRMAA_CONTROL_TERMINATE, D));
    REFUSED(INVALID_JOB, "-1", drmaa_synchronize(LIST(id, "-1"), 0, 0, D));
    REFUSED(INVALID_ARGUMENT, "action", drmaa_control(id, 5, D));
    REFUSED(INVALID_ARGUMENT, "timeout", drmaa_wait(id, NULL, 0, NULL, -2, NULL, D));
    REFUSED(INVALID_ARGUMENT, "by 0", drmaa_run_bulk_jobs(&ids, jt, 1, 2, 0, D));
    REFUSED(INVALID_ATTRIBUTE_VALUE, "--nonsense", drmaa_run_job(text, sizeof text, with(jt, DRMAA_NATIVE_SPECIFICATION, "--nonsense"), D));
    GIVES(INVALID_JOB, drmaa_job_ps("1", &n, D)); /* none of that made a job */
}

static void buffers(void) {
    char whole[sizeof diagnosis], room[sizeof diagnosis];
    drmaa_job_ids_t *ids;
    job_id id;
    int n;
    OK(drmaa_init(NULL, D));
    drmaa_job_template_t *jt = with(shell("true"), DRMAA_JOB_NAME, "aé€");

    GIVES(INVALID_ARGUMENT, drmaa_set_attribute(jt, "€€€", "", whole, (size_t)-1));
    for (size_t size = 0; size < strlen(whole) + 3; size++) {
        memset(room, '#', sizeof room);
        GIVES(INVALID_ARGUMENT, drmaa_set_attribute(jt, "€€€", "", room, size));
        CHECK(room[size] == '#');
        size_t got = strnlen(room, size);
        CHECK(size == 0 || (got < size && got + 3 >= size && memcmp(room, whole, got) == 0 && (whole[got] & 0xc0) != 0x80));
    }
    const char *cuts[] = {"", "a", "a", "aé", "aé", "aé", "aé€"};
    for (size_t size = 1; size <= 7; size++) {
        OK(drmaa_get_attribute(jt, DRMAA_JOB_NAME, room, size, D));
        SAME(room, cuts[size - 1]);
    }
    GIVES(INVALID_ARGUMENT, drmaa_get_attribute(jt, DRMAA_JOB_NAME, room, 0, D));

    REFUSED(INVALID_ARGUMENT, "needs 16", drmaa_run_job(id, 15, jt, D));
    GIVES(INVALID_JOB, drmaa_job_ps("0", &n, D));
    OK(drmaa_run_bulk_jobs(&ids, jt, 1, 1, 1, D));
    GIVES(INVALID_ARGUMENT, drmaa_get_next_job_id(ids, id, 1));
    OK(drmaa_get_next_job_id(ids, id, 2));
    SAME(id, "0");
    OK(drmaa_synchronize(LIST(id), FOREVER, 0, D));
    REFUSED(INVALID_ARGUMENT, "needs 2", drmaa_wait(id, room, 1, NULL, FOREVER, NULL, D));
    REFUSED(INVALID_ARGUMENT, "needs 2", drmaa_wait(id, room, 0, NULL, FOREVER, NULL, D));
    REFUSED(INVALID_ARGUMENT, "needs 16", drmaa_wait(DRMAA_JOB_IDS_SESSION_ANY, room, 2, NULL, FOREVER, NULL, D));
    OK(drmaa_wait(id, room, 2, NULL, DRMAA_TIMEOUT_NO_WAIT, NULL, D));
    REFUSED(INVALID_JOB, "reaped", drmaa_wait(id, room, 2, NULL, FOREVER, NULL, D));
}

static void outcomes(void) {
    char entry[DRMAA_ATTR_BUFFER];
    drmaa_attr_values_t *usage;
    job_id id;
    OK(drmaa_init(NULL, D));
    ends(shell("exit 137"), "exited 137");
    ends(shell("kill -KILL $$"), "signaled SIGKILL 137");
    ends(with(shell(""), DRMAA_REMOTE_COMMAND, "/no/such/program"), "aborted 255");
    ends(with(shell("exec sleep 600"), DRMAA_WCT_HLIMIT, "0:01"), "signaled SIGTERM 143");

    time_t start = time(NULL) + 2, started = 0;
    strftime(entry, sizeof entry, "%Y/%m/%d %H:%M:%S +00:00", gmtime(&start));
    run(id, with(shell("true"), DRMAA_START_TIME, entry));
    OK(drmaa_wait(id, NULL, 0, NULL, FOREVER, &usage, D));
    while (drmaa_get_next_attr_value(usage, entry, sizeof entry) == DRMAA_ERRNO_SUCCESS) {
        CHECK(strchr(entry, '='));
        sscanf(entry, "start_time=%ld", &started);
    }
    CHECK(started >= start);
    drmaa_release_attr_values(usage);
}

static void controls(void) {
    job_id id;
    OK(drmaa_init(NULL, D));
    run(id, with(shell("exec sleep 600"), DRMAA_JS_STATE, DRMAA_SUBMISSION_STATE_HOLD));
    CHECK(state(id) == DRMAA_PS_USER_ON_HOLD);
    GIVES(EXIT_TIMEOUT, drmaa_wait(id, NULL, 0, NULL, DRMAA_TIMEOUT_NO_WAIT, NULL, D));
    GIVES(EXIT_TIMEOUT, drmaa_synchronize(LIST(id), 1, 1, D));
    GIVES(SUSPEND_INCONSISTENT_STATE, drmaa_control(id, DRMAA_CONTROL_SUSPEND, D));
    OK(drmaa_control(id, DRMAA_CONTROL_RELEASE, D));
    UNTIL(state(id) == DRMAA_PS_RUNNING);
    GIVES(HOLD_INCONSISTENT_STATE, drmaa_control(id, DRMAA_CONTROL_HOLD, D));
    GIVES(RELEASE_INCONSISTENT_STATE, drmaa_control(id, DRMAA_CONTROL_RELEASE, D));
    GIVES(RESUME_INCONSISTENT_STATE, drmaa_control(id, DRMAA_CONTROL_RESUME, D));
    OK(drmaa_control(id, DRMAA_CONTROL_SUSPEND, D));
    UNTIL(state(id) == DRMAA_PS_USER_SUSPENDED);
    OK(drmaa_control(id, DRMAA_CONTROL_RESUME, D));
    UNTIL(state(id) == DRMAA_PS_RUNNING);
    OK(drmaa_control(DRMAA_JOB_IDS_SESSION_ALL, DRMAA_CONTROL_TERMINATE, D));
    UNTIL(state(id) == DRMAA_PS_FAILED);
    const char *got = outcome(id);
    SAME(got, "signaled SIGTERM 143");
}

/* A bulk in place, and then one that stages files as a program for GridWay would. */
static void files(void) {
    drmaa_job_ids_t *ids;
    size_t count;
    OK(drmaa_init(NULL, D));
    drmaa_job_template_t *jt = shell("echo $GREETING " DRMAA_PLACEHOLDER_INCR "; echo oops >&2; echo data >made");
    with(with(jt, DRMAA_OUTPUT_PATH, ":" DRMAA_PLACEHOLDER_WD "/out." DRMAA_PLACEHOLDER_INCR), DRMAA_JOIN_FILES, "y");
    OK(drmaa_set_vector_attribute(jt, DRMAA_V_ENV, LIST("GREETING=a=b"), D));
    OK(drmaa_run_bulk_jobs(&ids, jt, 2, 9, 3, D));
    OK(drmaa_get_num_job_ids(ids, &count));
    CHECK(count == 3);
    OK(drmaa_synchronize(LIST(DRMAA_JOB_IDS_SESSION_ALL), FOREVER, 1, D));
    SAME(contents("out.8"), "a=b 8\noops\n");
    SAME(contents("made"), "data\n");

    jt = shell("echo $(cat in) " DRMAA_GW_TASK_ID " " DRMAA_GW_TOTAL_TASKS " " DRMAA_GW_PARAM " >result; touch litter");
    OK(drmaa_set_vector_attribute(jt, DRMAA_V_GW_INPUT_FILES, LIST("made in"), D));
    OK(drmaa_set_vector_attribute(jt, DRMAA_V_GW_OUTPUT_FILES, LIST("result result." DRMAA_GW_JOB_ID), D));
    with(with(jt, DRMAA_GW_REQUIREMENTS, "CPU_MHZ > -1 | HOSTNAME = \"*\";"), DRMAA_GW_TYPE, DRMAA_GW_TYPE_SINGLE);
    OK(drmaa_run_bulk_jobs(&ids, jt, 5, 6, 1, D));
    OK(drmaa_synchronize(LIST("3", "4"), FOREVER, 1, D));
    SAME(contents("result.4"), "data 1 2 6\n");
    CHECK(access("litter", F_OK) != 0);
}

static void *work(void *jt) {
    for (int i = 0; i < 10; i++) {
        job_id id;
        OK(drmaa_run_job(id, sizeof id, with(jt, DRMAA_JOB_NAME, i % 2 ? "odd" : "even"), D));
        const char *got = outcome(id);
        SAME(got, "exited 3");
    }
    return NULL;
}

static void *wait_in_vain(void *id) {
    GIVES(NO_ACTIVE_SESSION, drmaa_wait(id, NULL, 0, NULL, FOREVER, NULL, D));
    return NULL;
}

static void threads(void) {
    pthread_t workers[8], waiters[2];
    job_id id;
    OK(drmaa_init(NULL, D));
    run(id, held());
    pthread_create(&waiters[0], NULL, wait_in_vain, id);
    pthread_create(&waiters[1], NULL, wait_in_vain, id);
    drmaa_job_template_t *shared = shell("exit 3");
    for (int i = 0; i < 8; i++)
        pthread_create(&workers[i], NULL, work, shared);
    for (int i = 0; i < 8; i++)
        pthread_join(workers[i], NULL);
    CHECK(pthread_tryjoin_np(waiters[0], NULL) == EBUSY);
    OK(drmaa_exit(D));
    pthread_join(waiters[0], NULL);
    pthread_join(waiters[1], NULL);
}

static int descriptors(void) {
    int n = 0;
    DIR *dir = opendir("/proc/self/fd");
    while (readdir(dir))
        n++;
    closedir(dir);
    return n;
}

static long resident_kb(void) { return atol(strstr(contents("/proc/self/status"), "RssAnon:") + 8); }

/* Each template and list holds 8 kB, so that one that Go kept would show. */
static void churn(int cycles) {
    static char big[8192];
    memset(big, 'x', sizeof big - 1);
    for (int i = 0; i < cycles; i++) {
        drmaa_attr_values_t *values;
        job_id id;
        if (i % 200 == 0) {
            OK(drmaa_exit(D));
            OK(drmaa_init(NULL, D));
            run(id, shell("true"));
            OK(drmaa_wait(id, NULL, 0, NULL, FOREVER, &values, D));
            drmaa_release_attr_values(values);
        }
        drmaa_job_template_t *jt = shell(big);
        OK(drmaa_get_vector_attribute(jt, DRMAA_V_ARGV, &values, D));
        drmaa_release_attr_values(values);
        GIVES(INVALID_ATTRIBUTE_VALUE, drmaa_set_attribute(jt, DRMAA_JOIN_FILES, "perhaps", D));
        OK(drmaa_delete_job_template(jt, D));
        CHECK(drmaa_strerror(i) && drmaa_gw_strstatus(i));
    }
}

static void leaks(void) {
    OK(drmaa_init(NULL, D));
    churn(2000);
    OK(drmaa_exit(D));
    long resident = resident_kb(), heap = mallinfo2().uordblks;
    int open = descriptors();
    OK(drmaa_init(NULL, D));
    churn(20000); /* a leak would be 160 MB of Go's, or at least 640 kB of C's */
    OK(drmaa_exit(D));
    CHECK(resident_kb() - resident < 40000);
    CHECK((long)mallinfo2().uordblks - heap < 100000);
    UNTIL(descriptors() <= open);
}

int main(int argc, char **argv) {
    CASE(sessions) CASE(no_session) CASE(attributes) CASE(bad_pointers) CASE(buffers)
    CASE(outcomes) CASE(controls) CASE(files) CASE(threads) CASE(leaks)
    return 2;
}
