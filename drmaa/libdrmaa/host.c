/*
 * Keeps the Go runtime out of the way of the program that has loaded it, the host.
 *
 * No signal of the host's is handled on a thread that is running Go: the handler
 * would overrun a goroutine's small stack, and a signal that the host has blocked
 * for sigwait would be taken from it. So the runtime's threads are born with
 * signals blocked, and the host's threads block them for the moment that they
 * spend in Go. They wait for the daemon here, in C, with their own masks.
 */
#include "host.h"

#include <errno.h>
#include <stdio.h>
#include <sys/resource.h>

#include "drmaa.h"

const char forked_text[] = "libdrmaa cannot be used after fork(); load it in the child only, or exec";

static bool forked;

static struct {
    sigset_t mask;
    struct sigaction sigpipe;
    struct rlimit files;
} before_loading;

/* Faults stay unblocked, as Go makes panics of them. */
static void block_signals(sigset_t *previous) {
    sigset_t set;
    sigfillset(&set);
    sigdelset(&set, SIGSEGV);
    sigdelset(&set, SIGBUS);
    sigdelset(&set, SIGFPE);
    pthread_sigmask(SIG_BLOCK, &set, previous);
}

static void note_fork(void) { forked = true; }

/* Its priority puts this before Go's constructor, whose mask all of Go's threads inherit. */
__attribute__((constructor(101))) static void before_go(void) {
    block_signals(&before_loading.mask);
    sigaction(SIGPIPE, NULL, &before_loading.sigpipe);
    getrlimit(RLIMIT_NOFILE, &before_loading.files);
    pthread_atfork(NULL, NULL, note_fork);
}

/*
 * The order of linking puts this after Go's constructor. Go needs no handler for
 * SIGPIPE, which is blocked wherever it writes.
 */
__attribute__((constructor)) static void after_go(void) {
    sigaction(SIGPIPE, &before_loading.sigpipe, NULL);
    pthread_sigmask(SIG_SETMASK, &before_loading.mask, NULL);
}

/* Go raises the soft limit to one below the hard one, which breaks a host that uses select. */
void restore_file_limit(void) {
    struct rlimit now;
    if (getrlimit(RLIMIT_NOFILE, &now) == 0 && now.rlim_cur == before_loading.files.rlim_max - 1)
        setrlimit(RLIMIT_NOFILE, &before_loading.files);
}

/* This does for a newer handler what Go did at loading for those that it found. */
static void move_to_signal_stack(int sig) {
    struct sigaction action;
    sigaction(sig, NULL, &action);
    if (action.sa_handler == SIG_DFL || action.sa_handler == SIG_IGN || action.sa_flags & SA_ONSTACK)
        return;
    action.sa_flags |= SA_ONSTACK;
    sigaction(sig, &action, NULL);
}

bool call_begin(struct call *c, char *diagnosis, size_t diagnosis_len) {
    c->diagnosis = diagnosis;
    c->diagnosis_len = diagnosis ? diagnosis_len : 0;
    sem_init(&c->answered, 0, 0);
    /* Go would answer to a stack that is gone. */
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &c->cancel_state);
    block_signals(&c->mask);
    if (forked) {
        /* The runtime's threads stayed in the parent, and Go would wait for them for ever. */
        snprintf(c->diagnosis, c->diagnosis_len, "%s", forked_text);
        call_answer(c, DRMAA_ERRNO_INTERNAL_ERROR);
        return false;
    }
    /* Go unblocks these on every thread that it runs on. */
    move_to_signal_stack(SIGCHLD);
    move_to_signal_stack(SIGPROF);
    move_to_signal_stack(SIGRTMIN);
    return true;
}

void call_answer(struct call *c, int code) {
    c->code = code;
    sem_post(&c->answered);
}

int call_end(struct call *c) {
    pthread_sigmask(SIG_SETMASK, &c->mask, NULL);
    while (sem_wait(&c->answered) != 0 && errno == EINTR)
        continue;
    sem_destroy(&c->answered);
    pthread_setcancelstate(c->cancel_state, NULL);
    return c->code;
}
