/* The functions of drmaa.h. Each hands its arguments to its like in exports.go. */
#include "drmaa.h"

#include "_cgo_export.h"

/* CALL is the body of a function that gives a diagnosis, and QUIET that of one that does not. */
#define CALL(function, ...)                       \
    struct call c;                                \
    if (call_begin(&c, diagnosis, diagnosis_len)) \
        libdrmaa_##function(&c, ##__VA_ARGS__);   \
    return call_end(&c)

#define QUIET(...)            \
    char *diagnosis = NULL;   \
    size_t diagnosis_len = 0; \
    CALL(__VA_ARGS__)

#define DIAGNOSIS char *diagnosis, size_t diagnosis_len

/* A template or a list is a number, which Go must never take for a pointer. */
#define HANDLE(p)     ((uintptr_t)(p))
#define HANDLE_OUT(p) ((uintptr_t *)(p))

int drmaa_init(const char *contact, DIAGNOSIS) { CALL(init, (char *)contact); }
int drmaa_exit(DIAGNOSIS) { CALL(exit); }
int drmaa_get_contact(char *contact, size_t len, DIAGNOSIS) { CALL(contact, contact, len); }
int drmaa_version(unsigned int *major, unsigned int *minor, DIAGNOSIS) { CALL(version, major, minor); }
int drmaa_get_DRM_system(char *name, size_t len, DIAGNOSIS) { CALL(system, name, len); }
int drmaa_get_DRMAA_implementation(char *name, size_t len, DIAGNOSIS) { CALL(implementation, name, len); }

int drmaa_get_next_attr_name(drmaa_attr_names_t *list, char *name, size_t len) { QUIET(next_name, HANDLE(list), name, len); }
int drmaa_get_next_attr_value(drmaa_attr_values_t *list, char *value, size_t len) { QUIET(next_value, HANDLE(list), value, len); }
int drmaa_get_next_job_id(drmaa_job_ids_t *list, char *id, size_t len) { QUIET(next_id, HANDLE(list), id, len); }

/* The parentheses keep off the macros of the same names. */
int (drmaa_get_num_attr_names)(drmaa_attr_names_t *list, int *count) { QUIET(count_names, HANDLE(list), count); }
int (drmaa_get_num_attr_values)(drmaa_attr_values_t *list, int *count) { QUIET(count_values, HANDLE(list), count); }
int (drmaa_get_num_job_ids)(drmaa_job_ids_t *list, int *count) { QUIET(count_ids, HANDLE(list), count); }

static int release(void *list) { QUIET(release, HANDLE(list)); }
void drmaa_release_attr_names(drmaa_attr_names_t *list) { release(list); }
void drmaa_release_attr_values(drmaa_attr_values_t *list) { release(list); }
void drmaa_release_job_ids(drmaa_job_ids_t *list) { release(list); }

int drmaa_allocate_job_template(drmaa_job_template_t **jt, DIAGNOSIS) { CALL(allocate, HANDLE_OUT(jt)); }
int drmaa_delete_job_template(drmaa_job_template_t *jt, DIAGNOSIS) { CALL(delete, HANDLE(jt)); }
int drmaa_get_attribute_names(drmaa_attr_names_t **names, DIAGNOSIS) { CALL(names, HANDLE_OUT(names)); }
int drmaa_get_vector_attribute_names(drmaa_attr_names_t **names, DIAGNOSIS) { CALL(vector_names, HANDLE_OUT(names)); }

int drmaa_set_attribute(drmaa_job_template_t *jt, const char *name, const char *value, DIAGNOSIS) {
    CALL(set, HANDLE(jt), (char *)name, (char *)value);
}

int drmaa_get_attribute(drmaa_job_template_t *jt, const char *name, char *value, size_t len, DIAGNOSIS) {
    CALL(get, HANDLE(jt), (char *)name, value, len);
}

int drmaa_set_vector_attribute(drmaa_job_template_t *jt, const char *name, const char *values[], DIAGNOSIS) {
    CALL(set_vector, HANDLE(jt), (char *)name, (char **)values);
}

int drmaa_get_vector_attribute(drmaa_job_template_t *jt, const char *name, drmaa_attr_values_t **values, DIAGNOSIS) {
    CALL(get_vector, HANDLE(jt), (char *)name, HANDLE_OUT(values));
}

int drmaa_run_job(char *id, size_t len, const drmaa_job_template_t *jt, DIAGNOSIS) { CALL(run, id, len, HANDLE(jt)); }

int drmaa_run_bulk_jobs(drmaa_job_ids_t **ids, const drmaa_job_template_t *jt, int start, int end, int step, DIAGNOSIS) {
    CALL(run_bulk, HANDLE_OUT(ids), HANDLE(jt), start, end, step);
}

int drmaa_control(const char *id, int action, DIAGNOSIS) { CALL(control, (char *)id, action); }
int drmaa_job_ps(const char *id, int *state, DIAGNOSIS) { CALL(job_ps, (char *)id, state); }

int drmaa_synchronize(const char *ids[], signed long timeout, int dispose, DIAGNOSIS) {
    CALL(synchronize, (char **)ids, timeout, dispose);
}

int drmaa_wait(const char *id, char *id_out, size_t len, int *status, signed long timeout, drmaa_attr_values_t **usage, DIAGNOSIS) {
    CALL(wait, (char *)id, id_out, len, status, timeout, HANDLE_OUT(usage));
}

int drmaa_wifexited(int *exited, int status, DIAGNOSIS) { CALL(exited, exited, status); }
int drmaa_wexitstatus(int *exit_status, int status, DIAGNOSIS) { CALL(exit_status, exit_status, status); }
int drmaa_wifsignaled(int *signaled, int status, DIAGNOSIS) { CALL(signaled, signaled, status); }
int drmaa_wtermsig(char *name, size_t len, int status, DIAGNOSIS) { CALL(signal, name, len, status); }
int drmaa_wcoredump(int *core_dumped, int status, DIAGNOSIS) { CALL(core_dumped, core_dumped, status); }
int drmaa_wifaborted(int *aborted, int status, DIAGNOSIS) { CALL(aborted, aborted, status); }

static int describe_code(int code, char **text) { QUIET(describe_code, code, text); }
static int describe_state(int state, char **text) { QUIET(describe_state, state, text); }

const char *drmaa_strerror(int code) {
    char *text;
    return describe_code(code, &text) == DRMAA_ERRNO_SUCCESS ? text : forked_text;
}

const char *drmaa_gw_strstatus(int state) {
    char *text;
    return describe_state(state, &text) == DRMAA_ERRNO_SUCCESS ? text : forked_text;
}
