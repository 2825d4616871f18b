/* Preloaded, it gives a pty the signals of a UART, and notes in ~/pins each change and each opening of ~/tty. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <fcntl.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>

static int note(const char *what, const char *state) {
    char path[4096];
    snprintf(path, sizeof path, "%s/pins", getenv("HOME"));
    FILE *file = fopen(path, "a");
    fprintf(file, "%s%s;", what, state);
    return fclose(file);
}

int open(const char *path, int flags, ...) {
    va_list rest;
    va_start(rest, flags);
    int mode = flags & O_CREAT ? va_arg(rest, int) : 0;
    va_end(rest);
    const char *name = strrchr(path, '/');
    if (name && path != strstr(path, "/dev/") && !strcmp(name, "/tty"))
        note("open", "");
    return openat(AT_FDCWD, path, flags, mode);
}

int ioctl(int fd, unsigned long request, ...) {
    va_list rest;
    va_start(rest, request);
    int *argument = va_arg(rest, int *);
    va_end(rest);
    if (request == TIOCMBIS || request == TIOCMBIC)
        return note(*argument == TIOCM_DTR ? "DTR" : "RTS", request == TIOCMBIS ? " on" : " off");
    if (request == TIOCSBRK || request == TIOCCBRK)
        return note("break", request == TIOCSBRK ? " on" : " off");
    int (*next)(int, unsigned long, ...) = dlsym(RTLD_NEXT, "ioctl");
    return next(fd, request, argument);
}
