// Preloaded into a process, kills it at the KILL_AT-th call that changes or syncs a file, counted over all its
// threads. A process that lives to its end prints the count.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define REAL(name) ((__typeof__(&name))dlsym(RTLD_NEXT, #name))
#define COUNTED(name, parameters, arguments) \
    int name parameters {                    \
        if (is_due()) raise(SIGKILL);        \
        return REAL(name) arguments;         \
    }

static atomic_long calls;

static int is_due(void) {
    return ++calls == atol(getenv("KILL_AT"));
}

COUNTED(fsync, (int file), (file))
COUNTED(fdatasync, (int file), (file))
COUNTED(ftruncate64, (int file, off64_t size), (file, size))
COUNTED(unlink, (const char *path), (path))
COUNTED(rename, (const char *from, const char *to), (from, to))

// A kill can cut a write short.
ssize_t pwrite64(int file, const void *bytes, size_t size, off64_t offset) {
    if (is_due()) {
        REAL(pwrite64)(file, bytes, size / 2, offset);
        raise(SIGKILL);
    }
    return REAL(pwrite64)(file, bytes, size, offset);
}

__attribute__((destructor)) static void report(void) {
    fprintf(stderr, "%ld\n", calls);
}
