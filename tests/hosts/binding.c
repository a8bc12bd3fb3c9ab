// Calls whose effect shows which definition they reached, and ways into libc beside the usual ones.
#include "tests/hosts/modes.h"
#include "tests/hosts/versions.h"

#include <errno.h>
#include <malloc.h>
#include <mcheck.h>
#include <signal.h>
#include <sys/resource.h>
#include <wchar.h>

void *__libc_malloc(size_t bytes);
void *__libc_calloc(size_t count, size_t size);
void *__libc_realloc(void *block, size_t bytes);
void *__libc_memalign(size_t alignment, size_t bytes);
void *__libc_valloc(size_t bytes);
void *__libc_pvalloc(size_t bytes);
void __libc_free(void *block);
int __cxa_thread_atexit_impl(void (*destructor)(void *), void *object, void *module);
extern void *__dso_handle;

void old_cfree(void *block);
void old_quick_exit(int status);
__asm__(".symver old_cfree, cfree@" FIRST_VERSION);
__asm__(".symver old_quick_exit, quick_exit@" FIRST_QUICK_EXIT_VERSION);

static void print_libc(void) {
    Dl_info info;
    REQUIRE(dladdr(dlsym(RTLD_DEFAULT, "gnu_get_libc_version"), &info));
    puts(info.dli_fname);
}

// Before 2.34 the checks were part of libc.
static void print_debug_library(void) {
    puts(__GLIBC_PREREQ(2, 34) ? "libc_malloc_debug.so.0" : "libc.so.6");
}

static void overrun(void) {
    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
    volatile size_t bytes = 20;
    volatile char *block = malloc(bytes);
    block[bytes] = (char)~block[bytes]; // NOLINT(clang-analyzer-core.uninitialized.Assign)
    free((void *)block);
}

static void complain(enum mcheck_status status) {
    puts(status == MCHECK_TAIL ? "tail" : "other");
}

static void checked(void) {
    REQUIRE(mcheck(complain) == 0);
    overrun();
}

static void traced(void) {
    mtrace();
    void *block;
    free(realloc(malloc(0x101), 0x102));
    free(calloc(1, 0x103));
    free(realloc(NULL, 0x104));
    free(reallocarray(NULL, 1, 0x105));
    free(memalign(64, 0x106));
    free(aligned_alloc(64, 0x140));
    REQUIRE(posix_memalign(&block, 64, 0x108) == 0);
    free(block);
    free(valloc(0x109));
    free(pvalloc(0x1000));
    muntrace();
    marked();
}

static void large(void) {
    keep(malloc(8 << 20));
}

static void versions(void) {
    void *block;
    printf("%d %d %d\n", chroot(""), seteuid(geteuid()), posix_memalign(&block, 64, 1));
}

static void say_destroyed(void *unused) {
    (void)unused;
    REQUIRE(write(STDOUT_FILENO, "destroyed\n", 10) == 10);
}

static void quick_exit_old(void) {
    __cxa_thread_atexit_impl(say_destroyed, NULL, &__dso_handle);
    old_quick_exit(7);
}

static void quick_exit_new(void) {
    __cxa_thread_atexit_impl(say_destroyed, NULL, &__dso_handle);
    quick_exit(7);
}

SITE static void copies(void) {
    for (int i = 0; i < 100; i++) {
        char *whole = strdup("123456789"), *part = strndup("123456789", 4);
        wchar_t *wide = wcsdup(L"1234");
        REQUIRE(strcmp(whole, "123456789") == 0 && strcmp(part, "1234") == 0);
        REQUIRE(wcscmp(wide, L"1234") == 0);
        keep(whole);
        free(part);
        free(wide);
    }
}

static void copy_of_null(void) {
    const char *volatile nothing = NULL;
    // NOLINTNEXTLINE(clang-analyzer-core.NonNullParamChecker)
    REQUIRE(!strdup(nothing) && !strndup(nothing, 1));
}

SITE static void aliases(void) {
    __libc_free(malloc(1));
    old_cfree(malloc(2));
    free(__libc_malloc(4));
    free(__libc_calloc(2, 4));
    free(__libc_realloc(malloc(16), 32));
    free(__libc_memalign(64, 64));
    free(__libc_valloc(128));
    keep(__libc_pvalloc(256));
}

static void set_allocator(void) {
    void *(**allocate)(size_t) = dlsym(load_plugin("pluggable", RTLD_NOW), "allocate");
    *allocate = dlsym(load_plugin("free_threaded", RTLD_NOW), "PyObject_Malloc");
}

static void deep_bound(void) {
    load_plugin("pluggable", RTLD_NOW | RTLD_DEEPBIND);
}

static void become_daemon(void) {
    marked();
    REQUIRE(pthread_atfork(NULL, marked, NULL) == 0);
    errno = EAGAIN;
    REQUIRE(daemon(1, 1) == 0 && getsid(0) == getpid());
    marked();
    pid_t child = fork();
    if (child == 0) _exit(0);
    await_success(child);
    puts("killed");
    fflush(stdout);
    raise(SIGKILL);
}

// The limit does not bind root.
static void fail_to_become_daemon(void) {
    REQUIRE(geteuid() != 0 || setuid(65534) == 0);
    REQUIRE(setrlimit(RLIMIT_NPROC, &(struct rlimit){0, 0}) == 0);
    REQUIRE(daemon(1, 1) == -1 && errno == EAGAIN);
    raise(SIGKILL);
}

MAIN_OF_MODES(MODE(print_libc), MODE(print_debug_library), MODE(overrun), MODE(checked),
              MODE(traced), MODE(large), MODE(versions), MODE(quick_exit_old), MODE(quick_exit_new),
              MODE(copies), MODE(copy_of_null), MODE(aliases), MODE(set_allocator),
              MODE(deep_bound), MODE(become_daemon), MODE(fail_to_become_daemon))
