// Stops a thread in each of its system calls that can wait for a disk, while it does what the
// argument names. Meanwhile the main thread allocates, and fails unless that reaches the profile.
#include "preload/heapsieve.h"
#include "tests/hosts/modes.h"
#include "tests/sandbox/branch.h"
#include "tests/sandbox/filter.h"
#include "tests/stalls/mapped.h"

#include <linux/magic.h>
#include <poll.h>
#include <stdbool.h>
#include <sys/ioctl.h>
#include <sys/vfs.h>

enum { CANNOT_TRY = 77 };

static const long by_path[] = {SYS_openat,   SYS_newfstatat, SYS_statx,     SYS_linkat,
                               SYS_unlinkat, SYS_mkdirat,    SYS_renameat2, SYS_readlinkat};
static const long by_descriptor[] = {SYS_write,     SYS_pwrite64, SYS_read,      SYS_pread64,
                                     SYS_fallocate, SYS_fsync,    SYS_fdatasync, SYS_ftruncate,
                                     SYS_fstat,     SYS_fstatfs,  SYS_flock,     SYS_close};
static const long others[] = {SYS_statfs, SYS_msync};

#define EACH(calls) for (const long *call = (calls); call < (&(calls))[1]; call++)

static void (*job)(void);
static pthread_barrier_t ready;
static int listener;
static _Atomic bool is_done;

// The C library's own `syscall` installs the filter, so that the library does not avoid these
// calls.
static void *do_job(void *unused) {
    static struct filter filter;
    long (*unseen)(long, ...) =
        (long (*)(long, ...))dlsym(dlopen("libc.so.6", RTLD_NOW), "syscall");
    EACH (by_path) on_call(&filter, *call, SECCOMP_RET_USER_NOTIF);
    EACH (by_descriptor) on_call(&filter, *call, SECCOMP_RET_USER_NOTIF);
    EACH (others) on_call(&filter, *call, SECCOMP_RET_USER_NOTIF);
    listener = (int)unseen(SYS_seccomp, SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_NEW_LISTENER,
                           otherwise(&filter, ALLOW));
    if (listener < 0) exit(CANNOT_TRY);
    pthread_barrier_wait(&ready);
    job();
    is_done = true;
    return unused;
}

static bool is_about_proc(const struct seccomp_data *data) {
    struct statfs system;
    const char *path = (const char *)data->args[1];
    EACH (by_descriptor)
        if (*call == data->nr)
            return fstatfs((int)data->args[0], &system) == 0 && system.f_type == PROC_SUPER_MAGIC;
    if (data->nr != SYS_openat && data->nr != SYS_readlinkat) return false;
    return strncmp(path, "/proc/", 6) == 0 &&
           (data->nr == SYS_readlinkat || (!strstr(path, "/fd/") && !strstr(path, "map_files")));
}

SITE static bool reaches(const volatile struct hs_header *header) {
    uint64_t before = header->samples;
    free(malloc(1));
    return header->samples > before;
}

static void supervise(void (*chosen)(void), const char *deleted) {
    const volatile struct hs_header *header = find_profile().header;
    int stops = 0, under_lock = 0;
    job = chosen;
    REQUIRE(header && pthread_barrier_init(&ready, NULL, 2) == 0);
    start_thread(do_job, NULL, 0);
    REQUIRE(!deleted || unlink(deleted) == 0);
    pthread_barrier_wait(&ready);
    while (!is_done) {
        struct seccomp_notif stop = {0};
        if (poll(&(struct pollfd){listener, POLLIN, 0}, 1, 10) != 1 ||
            ioctl(listener, SECCOMP_IOCTL_NOTIF_RECV, &stop) != 0)
            continue;
        if (!is_about_proc(&stop.data)) {
            stops++;
            if (!reaches(header) && under_lock++ < 10)
                fprintf(stderr, "system call %d, stop %d, held up another\n", stop.data.nr, stops);
        }
        struct seccomp_notif_resp go = {.id = stop.id, .flags = SECCOMP_USER_NOTIF_FLAG_CONTINUE};
        if (ioctl(listener, SECCOMP_IOCTL_NOTIF_SEND, &go) != 0) _exit(CANNOT_TRY);
    }
    close(listener);
    REQUIRE(stops > 0 && under_lock == 0);
}

static void grow(void) {
    branch(LEVELS);
}

static void keep_root_as_real_user(void) {
    if (seteuid(65534) != 0 || seteuid(0) != 0) _exit(CANNOT_TRY);
}

static void take_snapshot(void) {
    REQUIRE(heapsieve_snapshot("snapshot.heap") == 0);
}

static void growing(void) {
    supervise(grow, NULL);
}

static void writing_anew(void) {
    supervise(grow, getenv("HEAPSIEVE_OUTPUT"));
}

static void reserving(void) {
    supervise(keep_root_as_real_user, NULL);
}

static void copying(void) {
    supervise(take_snapshot, NULL);
}

MAIN_OF_MODES(MODE(growing), MODE(writing_anew), MODE(reserving), MODE(copying))
