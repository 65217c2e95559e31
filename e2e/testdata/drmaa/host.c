/* What the library does to a program that loads it with dlopen. */
#include "check.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/resource.h>
#include <sys/wait.h>

static void *library;
#define LIB(function) ((__typeof__(drmaa_##function) *)dlsym(library, "drmaa_" #function))

static void load(void) { CHECK((library = dlopen(getenv("DRMAA_LIBRARY_PATH"), RTLD_NOW))); }

static void open_session(void) {
    load();
    OK(LIB(init)(NULL, D));
}

static void start(job_id id, const char *script) {
    drmaa_job_template_t *jt;
    OK(LIB(allocate_job_template)(&jt, D));
    OK(LIB(set_attribute)(jt, DRMAA_REMOTE_COMMAND, "/bin/sh", D));
    OK(LIB(set_vector_attribute)(jt, DRMAA_V_ARGV, LIST("-c", script), D));
    OK(LIB(run_job)(id, sizeof(job_id), jt, D));
    OK(LIB(delete_job_template)(jt, D));
}

static void succeeds(const char *script) {
    job_id id;
    int status;
    start(id, script);
    OK(LIB(wait)(id, NULL, 0, &status, FOREVER, NULL, D));
    CHECK(status == 0);
}

static pid_t daemon_pid(void) {
    char line[4096] = "";
    FILE *status = popen("gw daemon status --json | tr -d ' \\n'", "r");
    CHECK(fgets(line, sizeof line, status) && strstr(line, "\"pid\":"));
    pclose(status);
    return atoi(strstr(line, "\"pid\":") + 6);
}

static const int signals[] = {SIGINT, SIGTERM, SIGHUP, SIGUSR1, SIGPIPE, SIGALRM, SIGCHLD};
#define EACH(sig) for (int i_ = 0, sig; i_ < 7 && (sig = signals[i_]); i_++)

static atomic_int caught[NSIG];

/* It needs more stack than a goroutine or Go's signal stack has, where it may have it. */
static void catch(int sig) {
    volatile char deep[sig == SIGCHLD ? 1 : 200000];
    for (size_t i = 0; i < sizeof deep; i += 64)
        deep[i] = 1;
    caught[sig]++;
}

static void count(int sig) { caught[sig]++; }

static void set_all(void (*handler)(int)) { EACH(sig) signal(sig, handler); }

static void want_all(void (*handler)(int)) {
    EACH(sig) {
        struct sigaction now;
        sigaction(sig, NULL, &now);
        if (now.sa_handler != handler)
            FAIL("the disposition of signal %d has changed", sig);
    }
}

static void raise_all(void) {
    EACH(sig) {
        int before = caught[sig];
        kill(getpid(), sig);
        UNTIL(caught[sig] > before);
    }
}

static void handlers_before(void) {
    set_all(count);
    open_session();
    succeeds("true");
    want_all(count);
    raise_all();
}

static atomic_int calm;

static void *storm(void *unused) {
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, NULL); /* so that they fall on the thread that calls the library */
    for (; !calm; usleep(500))
        raise_all();
    return unused;
}

static void handlers_after(void) {
    pthread_t thread;
    open_session();
    set_all(catch);
    succeeds("true");
    pthread_create(&thread, NULL, storm, NULL);
    for (int i = 0; i < 20 || caught[SIGCHLD] < 20; i++) {
        succeeds("true");
        for (int j = 0; j < 2000; j++)
            GIVES(INVALID_ARGUMENT, LIB(set_attribute)(NULL, "drmaa_cwd", "", D));
    }
    calm = 1;
    pthread_join(thread, NULL);
    want_all(catch);
}

static void ignored(void) {
    set_all(SIG_IGN);
    open_session();
    succeeds("grep -E '^Sig(Blk|Ign)' /proc/self/status >masks");
    want_all(SIG_IGN);
    SAME(contents("masks"), "SigBlk:\t0000000000000000\nSigIgn:\t0000000000000000\n");
}

/* The library's own writes to a dead daemon must not raise SIGPIPE either. */
static void defaults(void) {
    set_all(SIG_DFL);
    open_session();
    succeeds("true");
    kill(daemon_pid(), SIGKILL);
    succeeds("true");
    want_all(SIG_DFL);
}

/* A thread that took one of these would end the program. */
static void blocked(void) {
    sigset_t set, now;
    open_session();
    sigemptyset(&set);
    EACH(sig) sigaddset(&set, sig);
    pthread_sigmask(SIG_SETMASK, &set, NULL);
    EACH(sig) {
        int got;
        if (sig == SIGCHLD)
            continue;
        kill(getpid(), sig);
        succeeds("true");
        CHECK(sigwait(&set, &got) == 0 && got == sig);
    }
    pthread_sigmask(SIG_SETMASK, NULL, &now);
    for (int sig = 1; sig < 32; sig++)
        CHECK(sigismember(&now, sig) == sigismember(&set, sig));
}

/* Ctrl-C ends a program in its wait, and nothing else. */
static void interrupt(void) {
    int status;
    pid_t program = fork();
    if (program == 0) {
        setpgid(0, 0);
        signal(SIGINT, SIG_DFL);
        open_session();
        succeeds("touch started; until [ -e open ]; do sleep 0.05; done; touch finished");
        FAIL("the wait returned");
    }
    UNTIL(access("started", F_OK) == 0);
    pid_t daemon = daemon_pid();
    kill(-program, SIGINT);
    CHECK(waitpid(program, &status, 0) == program && WIFSIGNALED(status) && WTERMSIG(status) == SIGINT);
    CHECK(mkdir("open", 0700) == 0);
    UNTIL(access("finished", F_OK) == 0);
    CHECK(daemon_pid() == daemon);
}

static void children(void) {
    int ends[2];
    char byte;
    CHECK(pipe2(ends, O_NONBLOCK) == 0);
    signal(SIGCHLD, count);
    open_session();
    succeeds("true");
    CHECK(waitpid(-1, NULL, WNOHANG) == -1 && errno == ECHILD && caught[SIGCHLD] == 0);
    close(ends[1]);
    CHECK(read(ends[0], &byte, 1) == 0); /* nobody else holds it */

    kill(daemon_pid(), SIGKILL);
    succeeds("true");
    CHECK(waitpid(-1, NULL, WNOHANG) == -1 && errno == ECHILD);
}

static void surroundings(void) {
    static char put[] = "PUT=1";
    char *path = strdup(getenv("PATH")), *home = strdup(getenv("GW_HOME"));
    struct rlimit files;
    getrlimit(RLIMIT_NOFILE, &files);
    files.rlim_cur = 100;
    setrlimit(RLIMIT_NOFILE, &files);
    setenv("GONE", "1", 1);
    setenv("PATH", "/nowhere", 1);
    load();
    REFUSED(DRMS_INIT_FAILED, "\"gw\"", LIB(init)(NULL, D));
    setenv("PATH", path, 1);
    setenv("GW_HOME", "broken", 1);
    CHECK(system("mkdir -m 700 broken && echo 'sties: []' >broken/config.yaml") == 0);
    REFUSED(DRMS_INIT_FAILED, "sties", LIB(init)(NULL, D));
    setenv("GW_HOME", home, 1);
    OK(LIB(init)(NULL, D));

    unsetenv("GONE");
    putenv(put);
    CHECK(mkdir("sub", 0700) == 0 && chdir("sub") == 0);
    succeeds("echo $GONE $PUT >seen");
    put[4] = '2';
    succeeds("echo $PUT >>seen");
    SAME(contents("seen"), "1\n2\n");
    getrlimit(RLIMIT_NOFILE, &files);
    CHECK(files.rlim_cur == 100);
}

static void forked(void) {
    int status;
    open_session();
    if (fork() == 0) {
        REFUSED(INTERNAL_ERROR, "fork", LIB(wait)("0", NULL, 0, NULL, FOREVER, NULL, D));
        GIVES(INTERNAL_ERROR, LIB(exit)(NULL, 0));
        CHECK(strstr(LIB(strerror)(1), "fork"));
        exit(0);
    }
    CHECK(wait(&status) > 0 && status == 0);
    succeeds("true");
}

static void unloaded(void) {
    open_session();
    CHECK(dlclose(library) == 0);
    load();
    GIVES(ALREADY_ACTIVE_SESSION, LIB(init)(NULL, D));
    succeeds("true");
}

int main(int argc, char **argv) {
    CASE(handlers_before) CASE(handlers_after) CASE(ignored) CASE(defaults) CASE(blocked)
    CASE(interrupt) CASE(children) CASE(surroundings) CASE(forked) CASE(unloaded)
    return 2;
}
