/*
 * Go copies the environment once, at loading, and the library brings that copy up
 * to date with os.Setenv. Go would pass each change on to libc, racing with the
 * host's threads and undoing its putenv. These hidden definitions take those calls
 * instead; only the library's own code can see them.
 */
#pragma GCC visibility push(hidden)

int setenv(const char *name, const char *value, int overwrite) { return 0; }
int unsetenv(const char *name) { return 0; }

#pragma GCC visibility pop

extern char **environ;

__attribute__((visibility("hidden"))) char **host_environment(void) { return environ; }
