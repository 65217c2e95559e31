/* What the library's C and Go share. It is not for users: they include drmaa.h. */
#ifndef LIBDRMAA_HOST_H
#define LIBDRMAA_HOST_H

#ifndef __linux__
#error "libdrmaa needs Linux"
#endif

#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdbool.h>
#include <stdint.h>

#pragma GCC visibility push(hidden)

/* A call is one call of the library. It lies on the stack of the host's thread. */
struct call {
    char *diagnosis;
    size_t diagnosis_len;
    int code;
    sem_t answered;
    /* The thread's own settings, which call_end puts back. */
    sigset_t mask;
    int cancel_state;
};

/* call_begin reports whether Go may be entered. Either way call_end must follow. */
bool call_begin(struct call *c, char *diagnosis, size_t diagnosis_len);
/* call_answer ends Go's use of the call and its arguments. Any thread may do so. */
void call_answer(struct call *c, int code);
/* call_end waits for the answer and returns it. */
int call_end(struct call *c);

extern const char forked_text[];

void restore_file_limit(void);
char **host_environment(void);
int run_unseen(const char *path, char *const argv[], char *const envp[], int stderr_fd);

#pragma GCC visibility pop

#endif
