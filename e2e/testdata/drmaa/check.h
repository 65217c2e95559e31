/* What the C tests share. A program runs the case that its argument names. */
#define _GNU_SOURCE
#include <drmaa.h>
#include <errno.h>
#include <pthread.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

static __thread char diagnosis[DRMAA_ERROR_STRING_BUFFER];
#define D diagnosis, sizeof diagnosis

#define FAIL(...) (fprintf(stderr, "%s:%d: ", __FILE__, __LINE__), fprintf(stderr, __VA_ARGS__), fputc('\n', stderr), _exit(1))
#define CHECK(condition) ((condition) ? (void)0 : FAIL("not so: %s", #condition))
#define SAME(got, want) (strcmp(got, want) == 0 ? (void)0 : FAIL("%s is \"%s\", want \"%s\"", #got, got, want))
#define OK(call) GIVES(SUCCESS, call)

#define GIVES(want, call)                                                            \
    do {                                                                             \
        diagnosis[0] = 0;                                                            \
        int code_ = call;                                                            \
        if (code_ != DRMAA_ERRNO_##want)                                             \
            FAIL("%s gave %d (%s), want %s", #call, code_, diagnosis, #want);        \
    } while (0)

#define REFUSED(want, words, call)                                                   \
    do {                                                                             \
        GIVES(want, call);                                                           \
        if (!strstr(diagnosis, words))                                               \
            FAIL("%s said \"%s\", without \"%s\"", #call, diagnosis, words);         \
    } while (0)

#define UNTIL(condition)                                 \
    for (int tries_ = 0; !(condition); usleep(5000))     \
        if (++tries_ > 12000)                            \
            FAIL("gave up waiting until %s", #condition)

#define LIST(...) ((const char *[]){__VA_ARGS__, NULL})
#define FOREVER DRMAA_TIMEOUT_WAIT_FOREVER

typedef char job_id[DRMAA_JOBNAME_BUFFER];

/* Returns a file's text, or "", until the thread's next call. */
static inline const char *contents(const char *name) {
    static __thread char text[8192];
    FILE *f = fopen(name, "r");
    text[f ? fread(text, 1, sizeof text - 1, f) : 0] = 0;
    if (f)
        fclose(f);
    return text;
}

#define CASE(name)                                 \
    if (argc > 1 && strcmp(argv[1], #name) == 0) { \
        name();                                    \
        puts("passed");                            \
        return 0;                                  \
    }
