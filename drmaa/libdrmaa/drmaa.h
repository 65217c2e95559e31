/*
 * The C binding of DRMAA 1.0 for Gridwright. Link with -ldrmaa.
 *
 * A function that returns int gives DRMAA_ERRNO_SUCCESS or an error's number.
 * After an error, `diagnosis` says what was wrong; it may be NULL. Each length
 * is the size of its buffer, the final NUL included. Text that does not fit is
 * cut between characters, but a job ID or a session's contact is never cut.
 *
 * Any thread may call any function. docs/drmaa.md is the manual.
 */
#ifndef GRIDWRIGHT_DRMAA_H
#define GRIDWRIGHT_DRMAA_H

/* Programs written for other libraries count on getting these from here. */
#include <stdlib.h>
#include <string.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Buffer sizes */

#define DRMAA_ATTR_BUFFER                 1024
#define DRMAA_CONTACT_BUFFER              1024
#define DRMAA_DRM_SYSTEM_BUFFER           1024
#define DRMAA_DRMAA_IMPL_BUFFER           1024
#define DRMAA_DRMAA_IMPLEMENTATION_BUFFER 1024
#define DRMAA_ERROR_STRING_BUFFER         1024
#define DRMAA_JOBNAME_BUFFER              1024
#define DRMAA_SIGNAL_BUFFER               32

/* Errors */

#define DRMAA_ERRNO_SUCCESS                            0
#define DRMAA_ERRNO_INTERNAL_ERROR                     1
#define DRMAA_ERRNO_DRM_COMMUNICATION_FAILURE          2
#define DRMAA_ERRNO_AUTH_FAILURE                       3
#define DRMAA_ERRNO_INVALID_ARGUMENT                   4
#define DRMAA_ERRNO_NO_ACTIVE_SESSION                  5
#define DRMAA_ERRNO_NO_MEMORY                          6
#define DRMAA_ERRNO_INVALID_CONTACT_STRING             7
#define DRMAA_ERRNO_DEFAULT_CONTACT_STRING_ERROR       8
#define DRMAA_ERRNO_NO_DEFAULT_CONTACT_STRING_SELECTED 9
#define DRMAA_ERRNO_DRMS_INIT_FAILED                   10
#define DRMAA_ERRNO_ALREADY_ACTIVE_SESSION             11
#define DRMAA_ERRNO_DRMS_EXIT_ERROR                    12
#define DRMAA_ERRNO_INVALID_ATTRIBUTE_FORMAT           13
#define DRMAA_ERRNO_INVALID_ATTRIBUTE_VALUE            14
#define DRMAA_ERRNO_CONFLICTING_ATTRIBUTE_VALUES       15
#define DRMAA_ERRNO_TRY_LATER                          16
#define DRMAA_ERRNO_DENIED_BY_DRM                      17
#define DRMAA_ERRNO_INVALID_JOB                        18
#define DRMAA_ERRNO_RESUME_INCONSISTENT_STATE          19
#define DRMAA_ERRNO_SUSPEND_INCONSISTENT_STATE         20
#define DRMAA_ERRNO_HOLD_INCONSISTENT_STATE            21
#define DRMAA_ERRNO_RELEASE_INCONSISTENT_STATE         22
#define DRMAA_ERRNO_EXIT_TIMEOUT                       23
#define DRMAA_ERRNO_NO_RUSAGE                          24
#define DRMAA_ERRNO_NO_MORE_ELEMENTS                   25

/* The text is the library's, and stays valid. */
const char *drmaa_strerror(int code);

/* Sessions. A process has one at a time. */

/* A NULL or empty contact opens a new session. What drmaa_get_contact gave opens that one again. */
int drmaa_init(const char *contact, char *diagnosis, size_t diagnosis_len);
/* Jobs go on. Waits in other threads return DRMAA_ERRNO_NO_ACTIVE_SESSION. */
int drmaa_exit(char *diagnosis, size_t diagnosis_len);

/* These need no session. Without one the contact is "". */
int drmaa_get_contact(char *contact, size_t contact_len, char *diagnosis, size_t diagnosis_len);
int drmaa_version(unsigned int *major, unsigned int *minor, char *diagnosis, size_t diagnosis_len);
int drmaa_get_DRM_system(char *name, size_t name_len, char *diagnosis, size_t diagnosis_len);
int drmaa_get_DRMAA_implementation(char *name, size_t name_len, char *diagnosis, size_t diagnosis_len);

/* Lists. Each is read once, until DRMAA_ERRNO_NO_MORE_ELEMENTS, and must be released. */

typedef struct drmaa_attr_names_s drmaa_attr_names_t;
typedef struct drmaa_attr_values_s drmaa_attr_values_t;
typedef struct drmaa_job_ids_s drmaa_job_ids_t;

int drmaa_get_next_attr_name(drmaa_attr_names_t *list, char *name, size_t name_len);
int drmaa_get_next_attr_value(drmaa_attr_values_t *list, char *value, size_t value_len);
int drmaa_get_next_job_id(drmaa_job_ids_t *list, char *job_id, size_t job_id_len);

/* The count may also be a size_t: see the end of this file. */
int drmaa_get_num_attr_names(drmaa_attr_names_t *list, int *count);
int drmaa_get_num_attr_values(drmaa_attr_values_t *list, int *count);
int drmaa_get_num_job_ids(drmaa_job_ids_t *list, int *count);

void drmaa_release_attr_names(drmaa_attr_names_t *list);
void drmaa_release_attr_values(drmaa_attr_values_t *list);
void drmaa_release_job_ids(drmaa_job_ids_t *list);

/* Job templates */

typedef struct drmaa_job_template_s drmaa_job_template_t;

#define DRMAA_REMOTE_COMMAND       "drmaa_remote_command"
#define DRMAA_WD                   "drmaa_wd"
#define DRMAA_JOB_NAME             "drmaa_job_name"
#define DRMAA_JOB_CATEGORY         "drmaa_job_category"         /* a preset in the configuration */
#define DRMAA_NATIVE_SPECIFICATION "drmaa_native_specification" /* flags of gw submit */
#define DRMAA_JS_STATE             "drmaa_js_state"             /* DRMAA_SUBMISSION_STATE_... */
#define DRMAA_INPUT_PATH           "drmaa_input_path"           /* [host]:path */
#define DRMAA_OUTPUT_PATH          "drmaa_output_path"
#define DRMAA_ERROR_PATH           "drmaa_error_path"
#define DRMAA_JOIN_FILES           "drmaa_join_files"           /* y or n */
#define DRMAA_TRANSFER_FILES       "drmaa_transfer_files"       /* any of i, o and e */
#define DRMAA_START_TIME           "drmaa_start_time"           /* [[[[CC]YY/]MM/]DD] hh:mm[:ss] [{-|+}UU:uu] */
#define DRMAA_DEADLINE_TIME        "drmaa_deadline_time"
#define DRMAA_WCT_HLIMIT           "drmaa_wct_hlimit"           /* [[h:]m:]s */
#define DRMAA_WCT_SLIMIT           "drmaa_wct_slimit"
#define DRMAA_DURATION_HLIMIT      "drmaa_duration_hlimit"
#define DRMAA_DURATION_SLIMIT      "drmaa_duration_slimit"
#define DRMAA_BLOCK_EMAIL          "drmaa_block_email"          /* 1 or 0 */

/* Vector attributes */
#define DRMAA_V_ARGV  "drmaa_v_argv"
#define DRMAA_V_ENV   "drmaa_v_env" /* NAME=value */
#define DRMAA_V_EMAIL "drmaa_v_email"

#define DRMAA_SUBMISSION_STATE_ACTIVE "drmaa_active"
#define DRMAA_SUBMISSION_STATE_HOLD   "drmaa_hold"

#define DRMAA_PLACEHOLDER_INCR "$drmaa_incr_ph$" /* a bulk job's index */
#define DRMAA_PLACEHOLDER_HD   "$drmaa_hd_ph$"   /* the home directory, at the start of a path */
#define DRMAA_PLACEHOLDER_WD   "$drmaa_wd_ph$"   /* the working directory, likewise */

int drmaa_allocate_job_template(drmaa_job_template_t **jt, char *diagnosis, size_t diagnosis_len);
/* This works after drmaa_exit too. */
int drmaa_delete_job_template(drmaa_job_template_t *jt, char *diagnosis, size_t diagnosis_len);

int drmaa_set_attribute(drmaa_job_template_t *jt, const char *name, const char *value,
                        char *diagnosis, size_t diagnosis_len);
int drmaa_get_attribute(drmaa_job_template_t *jt, const char *name, char *value, size_t value_len,
                        char *diagnosis, size_t diagnosis_len);
/* A NULL ends the values. */
int drmaa_set_vector_attribute(drmaa_job_template_t *jt, const char *name, const char *values[],
                               char *diagnosis, size_t diagnosis_len);
int drmaa_get_vector_attribute(drmaa_job_template_t *jt, const char *name, drmaa_attr_values_t **values,
                               char *diagnosis, size_t diagnosis_len);
int drmaa_get_attribute_names(drmaa_attr_names_t **names, char *diagnosis, size_t diagnosis_len);
int drmaa_get_vector_attribute_names(drmaa_attr_names_t **names, char *diagnosis, size_t diagnosis_len);

/* Jobs. A buffer for an ID that is not yet known needs at least 16 bytes. */

int drmaa_run_job(char *job_id, size_t job_id_len, const drmaa_job_template_t *jt,
                  char *diagnosis, size_t diagnosis_len);
int drmaa_run_bulk_jobs(drmaa_job_ids_t **job_ids, const drmaa_job_template_t *jt, int start, int end, int step,
                        char *diagnosis, size_t diagnosis_len);

#define DRMAA_JOB_IDS_SESSION_ALL "DRMAA_JOB_IDS_SESSION_ALL" /* for drmaa_control and drmaa_synchronize */
#define DRMAA_JOB_IDS_SESSION_ANY "DRMAA_JOB_IDS_SESSION_ANY" /* for drmaa_wait */

#define DRMAA_CONTROL_SUSPEND   0
#define DRMAA_CONTROL_RESUME    1
#define DRMAA_CONTROL_HOLD      2
#define DRMAA_CONTROL_RELEASE   3
#define DRMAA_CONTROL_TERMINATE 4

int drmaa_control(const char *job_id, int action, char *diagnosis, size_t diagnosis_len);

#define DRMAA_PS_UNDETERMINED          0x00
#define DRMAA_PS_QUEUED_ACTIVE         0x10
#define DRMAA_PS_SYSTEM_ON_HOLD        0x11
#define DRMAA_PS_USER_ON_HOLD          0x12
#define DRMAA_PS_USER_SYSTEM_ON_HOLD   0x13
#define DRMAA_PS_RUNNING               0x20
#define DRMAA_PS_SYSTEM_SUSPENDED      0x21
#define DRMAA_PS_USER_SUSPENDED        0x22
#define DRMAA_PS_USER_SYSTEM_SUSPENDED 0x23
#define DRMAA_PS_DONE                  0x30
#define DRMAA_PS_FAILED                0x40

int drmaa_job_ps(const char *job_id, int *state, char *diagnosis, size_t diagnosis_len);

/* A timeout is a number of seconds, or one of these. */
#define DRMAA_TIMEOUT_WAIT_FOREVER (-1)
#define DRMAA_TIMEOUT_NO_WAIT      0

/* Waits for all of the jobs, which a NULL ends. With dispose, it reaps them. */
int drmaa_synchronize(const char *job_ids[], signed long timeout, int dispose,
                      char *diagnosis, size_t diagnosis_len);
/* Waits for a job and reaps it. Any of job_id_out, status and usage may be NULL. */
int drmaa_wait(const char *job_id, char *job_id_out, size_t job_id_out_len, int *status, signed long timeout,
               drmaa_attr_values_t **usage, char *diagnosis, size_t diagnosis_len);

/* A job either exited, was signaled or was aborted. Each of these succeeds for all three. */
int drmaa_wifexited(int *exited, int status, char *diagnosis, size_t diagnosis_len);
int drmaa_wexitstatus(int *exit_status, int status, char *diagnosis, size_t diagnosis_len);
int drmaa_wifsignaled(int *signaled, int status, char *diagnosis, size_t diagnosis_len);
int drmaa_wtermsig(char *name, size_t name_len, int status, char *diagnosis, size_t diagnosis_len);
int drmaa_wcoredump(int *core_dumped, int status, char *diagnosis, size_t diagnosis_len);
int drmaa_wifaborted(int *aborted, int status, char *diagnosis, size_t diagnosis_len);

/* GridWay's extensions. Each attribute means what that key means in a template file. */

#define DRMAA_GW_REQUIREMENTS          "REQUIREMENTS"
#define DRMAA_GW_RANK                  "RANK"
#define DRMAA_GW_TYPE                  "TYPE" /* DRMAA_GW_TYPE_... */
#define DRMAA_GW_NP                    "NP"
#define DRMAA_GW_PRIORITY              "PRIORITY"
#define DRMAA_GW_RESCHEDULE_ON_FAILURE "RESCHEDULE_ON_FAILURE" /* yes or no */
#define DRMAA_GW_NUMBER_OF_RETRIES     "NUMBER_OF_RETRIES"

#define DRMAA_V_GW_INPUT_FILES   "INPUT_FILES" /* source [target] */
#define DRMAA_V_GW_OUTPUT_FILES  "OUTPUT_FILES"
#define DRMAA_V_GW_RESTART_FILES "RESTART_FILES"

#define DRMAA_GW_TYPE_SINGLE "single"
#define DRMAA_GW_TYPE_MPI    "mpi"

/* Variables, for use in arguments and in the names of files */
#define DRMAA_GW_JOB_ID      "${JOB_ID}"
#define DRMAA_GW_TASK_ID     "${TASK_ID}"
#define DRMAA_GW_TOTAL_TASKS "${TOTAL_TASKS}"
#define DRMAA_GW_PARAM       "${PARAM}"
#define DRMAA_GW_MAX_PARAM   "${MAX_PARAM}"
#define DRMAA_GW_ARCH        "${ARCH}"

/* Names a state of drmaa_job_ps. The text is the library's, and stays valid. */
const char *drmaa_gw_strstatus(int state);

#ifdef __cplusplus
}
#endif

/*
 * Libraries disagree on the count of a list: Grid Engine's header and Python's
 * module have an int, GridWay's header a size_t. This library writes an int, and
 * what follows widens it for a caller that passes a size_t.
 */
#if defined(__GNUC__) || defined(__cplusplus)

#ifdef __cplusplus
#define DRMAA_WIDE_(function) inline int function
#else
#define DRMAA_WIDE_(function) static __inline__ int function##_wide_
#define DRMAA_EITHER_(function, list, count) \
    (__extension__ _Generic((count), size_t *: function##_wide_, default: function))(list, count)
#endif

#define DRMAA_WIDEN_(function, list_type)                   \
    DRMAA_WIDE_(function)(list_type *list, size_t *count) { \
        int n = 0;                                          \
        int code = function(list, count ? &n : (int *)0);   \
        if (code == DRMAA_ERRNO_SUCCESS)                    \
            *count = (size_t)n;                             \
        return code;                                        \
    }

DRMAA_WIDEN_(drmaa_get_num_attr_names, drmaa_attr_names_t)
DRMAA_WIDEN_(drmaa_get_num_attr_values, drmaa_attr_values_t)
DRMAA_WIDEN_(drmaa_get_num_job_ids, drmaa_job_ids_t)

/* GCC has had _Generic since 4.9. */
#if !defined(__cplusplus) && (defined(__clang__) || __GNUC__ * 100 + __GNUC_MINOR__ >= 409)
#define drmaa_get_num_attr_names(list, count)  DRMAA_EITHER_(drmaa_get_num_attr_names, list, count)
#define drmaa_get_num_attr_values(list, count) DRMAA_EITHER_(drmaa_get_num_attr_values, list, count)
#define drmaa_get_num_job_ids(list, count)     DRMAA_EITHER_(drmaa_get_num_job_ids, list, count)
#endif

#endif

#endif
