// The hooks on the exec family, which finish the profile first.
#include "preload/hooks/forward.h"
#include "preload/runtime/finish.h"
#include "preload/runtime/self.h"

#include <alloca.h>
#include <stdarg.h>
#include <unistd.h>

#if !__GLIBC_PREREQ(2, 34)
int execveat(int directory, const char *path, char *const arguments[], char *const variables[],
             int flags);
#endif

static int after_failed_exec(int result) {
    hs_finish_undo_exec();
    return result;
}

#define EXEC(name, ...)         \
    (hs_finish(HS_END_EXEC, 0), \
     after_failed_exec(HS_NEXT(name) ? HS_NEXT(name)(__VA_ARGS__) : (errno = ENOSYS, -1)))

HS_EXPORT int execv(const char *path, char *const arguments[]) {
    return EXEC(execv, path, arguments);
}

HS_EXPORT int execve(const char *path, char *const arguments[], char *const variables[]) {
    return EXEC(execve, path, arguments, variables);
}

HS_EXPORT int execvp(const char *file, char *const arguments[]) {
    return EXEC(execvp, file, arguments);
}

HS_EXPORT int execvpe(const char *file, char *const arguments[], char *const variables[]) {
    return EXEC(execvpe, file, arguments, variables);
}

HS_EXPORT int fexecve(int descriptor, char *const arguments[], char *const variables[]) {
    return EXEC(fexecve, descriptor, arguments, variables);
}

HS_EXPORT int execveat(int directory, const char *path, char *const arguments[],
                       char *const variables[], int flags) {
    return EXEC(execveat, directory, path, arguments, variables, flags);
}

enum listed_exec { EXECL, EXECLE, EXECLP };

static int exec_list(enum listed_exec kind, const char *path, const char *first, va_list list) {
    size_t count = 1;
    va_list copy;
    va_copy(copy, list);
    for (const char *argument = first; argument; argument = va_arg(copy, const char *)) count++;
    va_end(copy);
    char **arguments = alloca(count * sizeof *arguments);
    arguments[0] = (char *)first;
    for (size_t i = 1; i < count; i++) arguments[i] = va_arg(list, char *);
    if (kind == EXECLE) return EXEC(execve, path, arguments, va_arg(list, char **));
    return kind == EXECL ? EXEC(execv, path, arguments) : EXEC(execvp, path, arguments);
}

#define LISTED_EXEC(name, kind)                                    \
    HS_EXPORT int name(const char *path, const char *first, ...) { \
        va_list list;                                              \
        va_start(list, first);                                     \
        int result = exec_list(kind, path, first, list);           \
        va_end(list);                                              \
        return result;                                             \
    }

LISTED_EXEC(execl, EXECL)
LISTED_EXEC(execle, EXECLE)
LISTED_EXEC(execlp, EXECLP)
