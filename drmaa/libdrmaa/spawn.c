/* Runs a program without the host's seeing a child. */
#define _GNU_SOURCE
#include "host.h"

#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

enum { stack_size = 256 * 1024, not_run = 127 };

struct program {
    const char *path;
    char *const *argv, *const *envp;
    posix_spawn_file_actions_t files;
    posix_spawnattr_t attributes;
};

static int exit_status(int status) { return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status); }

/*
 * This is a process of its own, on the memory of a thread that sleeps meanwhile.
 * It cannot become the program, as exec would make it a child like any other.
 */
static int go_between(void *arg) {
    struct program *p = arg;
    pid_t pid;
    int status;
    signal(SIGCHLD, SIG_DFL); /* if it were ignored there would be no status */
    if (posix_spawn(&pid, p->path, &p->files, &p->attributes, p->argv, p->envp) != 0 || waitpid(pid, &status, 0) < 0)
        return not_run;
    return exit_status(status);
}

/* The program gets none of the host's streams, blocked or ignored signals, or its Ctrl-C. */
static void detach(struct program *p, int stderr_fd) {
    sigset_t all, none;
    memset(&all, 0xff, sizeof all); /* sigfillset leaves out glibc's own, which it would then ignore */
    sigemptyset(&none);
    posix_spawn_file_actions_init(&p->files);
    posix_spawn_file_actions_adddup2(&p->files, stderr_fd, STDERR_FILENO);
    posix_spawn_file_actions_addopen(&p->files, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    posix_spawn_file_actions_addopen(&p->files, STDOUT_FILENO, "/dev/null", O_WRONLY, 0);
    posix_spawnattr_init(&p->attributes);
    posix_spawnattr_setsigdefault(&p->attributes, &all);
    posix_spawnattr_setsigmask(&p->attributes, &none);
    posix_spawnattr_setflags(&p->attributes, POSIX_SPAWN_SETSIGDEF | POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETPGROUP);
}

/*
 * run_unseen runs a program to its end, and returns its exit status or -errno.
 * A clone with no exit signal sends no SIGCHLD, and a plain wait passes it over.
 */
int run_unseen(const char *path, char *const argv[], char *const envp[], int stderr_fd) {
    struct program p = {.path = path, .argv = argv, .envp = envp};
    char *stack = malloc(stack_size);
    if (!stack)
        return -ENOMEM;
    detach(&p, stderr_fd);

    sigset_t all, mask;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &mask);
    int status = 0;
    pid_t pid = clone(go_between, stack + stack_size, CLONE_VM | CLONE_VFORK, &p);
    int result = pid < 0 || waitpid(pid, &status, __WCLONE) < 0 ? -errno : exit_status(status);
    pthread_sigmask(SIG_SETMASK, &mask, NULL);

    posix_spawnattr_destroy(&p.attributes);
    posix_spawn_file_actions_destroy(&p.files);
    free(stack);
    return result;
}
