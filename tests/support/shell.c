#include "tests/support/support.h"

#include <fcntl.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#define FORMAT_INTO(text, format)                               \
    do {                                                        \
        va_list arguments;                                      \
        va_start(arguments, format);                            \
        if (vasprintf(&(text), format, arguments) < 0) abort(); \
        va_end(arguments);                                      \
    } while (0)

char *formatted(const char *format, ...) {
    char *text;
    FORMAT_INTO(text, format);
    return text;
}

static char *read_and_close(int descriptor) {
    char *text, chunk[65536];
    size_t bytes;
    FILE *stream = open_memstream(&text, &bytes);
    lseek(descriptor, 0, SEEK_SET);
    for (ssize_t got; (got = read(descriptor, chunk, sizeof chunk)) > 0;)
        fwrite(chunk, 1, (size_t)got, stream);
    fclose(stream);
    close(descriptor);
    return text;
}

char *read_file(const char *path) {
    int descriptor = open(path, O_RDONLY);
    ck_assert_msg(descriptor >= 0, "cannot open %s", path);
    return read_and_close(descriptor);
}

int count_lines(const char *text) {
    int lines = 0;
    for (; *text; text++) lines += *text == '\n';
    return lines;
}

static int capture_file(void) {
    int descriptor = memfd_create("capture", MFD_CLOEXEC);
    if (descriptor < 0 || fcntl(descriptor, F_SETFL, O_APPEND) != 0) abort();
    return descriptor;
}

static struct outcome run(const char *command) {
    int out = capture_file(), err = capture_file(), status;
    pid_t child = fork();
    if (child == 0) {
        dup2(open("/dev/null", O_RDONLY | O_CLOEXEC), STDIN_FILENO);
        dup2(out, STDOUT_FILENO);
        dup2(err, STDERR_FILENO);
        execlp("bash", "bash", "-c", command, (char *)NULL);
        _exit(127);
    }
    ck_assert_int_eq(waitpid(child, &status, 0), child);
    return (struct outcome){WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status),
                            read_and_close(out), read_and_close(err)};
}

struct outcome shell(const char *format, ...) {
    char *command;
    FORMAT_INTO(command, format);
    struct outcome outcome = run(command);
    free(command);
    return outcome;
}

char *shell_ok(const char *format, ...) {
    char *command;
    FORMAT_INTO(command, format);
    struct outcome outcome = run(command);
    ck_assert_msg(outcome.status == 0, "status %d from: %s\n%.2000s\n%.2000s", outcome.status,
                  command, outcome.out, outcome.err);
    free(command);
    free(outcome.err);
    return outcome.out;
}
