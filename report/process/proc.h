// What /proc tells of another process. It takes no part, so it may be stopped.
#ifndef HEAPSIEVE_REPORT_PROCESS_PROC_H
#define HEAPSIEVE_REPORT_PROCESS_PROC_H

#include "report/base/memory.h"
#include "sampler/format/options.h"

#include <stdbool.h>
#include <stdint.h>

// A file that is mapped shared from its start, as a profile is. Any of three paths may lead to it.
struct shared_file {
    char *name;   // in our terms for a process under chroot, and in its own for one in a container
    char *inside; // that name, under the process's root
    char *link;   // opening it takes privilege, but reaches a deleted file too
    uint64_t device;
    uint64_t inode;
    uint64_t start;
    uint64_t bytes;
};

struct proc_maps {
    uint32_t pid;            // or, if the main thread has ended, a thread whose entries still work
    bool has_mappings;       // a zombie has none
    bool has_library;        // preloaded
    bool has_attach_library; // which stays after a detach
    VECTOR(struct shared_file) files;
};

// Returns false, with errno set, if the process cannot be read. Otherwise free the maps afterwards.
bool proc_maps_read(uint32_t pid, struct proc_maps *maps);
void proc_maps_free(struct proc_maps *maps);

// The pid as the process knows itself, in its own namespace.
uint32_t proc_own_pid(uint32_t pid);

// The pid by which we know a process that calls itself `own_pid`, if that is another, as in a
// container. Otherwise zero. `pid` may be that of any of its threads, or zero.
uint32_t proc_outer_pid(uint32_t pid, uint32_t own_pid);

// The library's settings, from the environment that the process began with.
void proc_settings(uint32_t pid, struct hs_settings *settings);

// Whether it began as a fork, and has not called exec.
bool proc_is_fork(uint32_t pid);

// Zero if it has none, or has gone.
uint32_t proc_parent(uint32_t pid);

// Whether it has ended, though its parent may not have collected it.
bool proc_has_ended(uint32_t pid);

// The short name that the kernel has for it, for the caller to free. It is empty if unknown.
char *proc_name(uint32_t pid);

// Whether its paths may lead to other files than ours do, as in a container or under chroot.
bool proc_sees_other_files(uint32_t pid);

// When it began, by the wall clock, to within a tick.
uint64_t proc_started_unix_ns(uint32_t pid);

// A line of its status file: in bytes if that is a size. Zero if it cannot be read.
uint64_t proc_status_number(uint32_t pid, const char *label);

// Its resident anonymous memory, or zero if that cannot be read.
uint64_t proc_anonymous_bytes(uint32_t pid);

// The memory that it has written and shares with no other process, or zero if that cannot be read.
uint64_t proc_private_bytes(uint32_t pid);

// Its children, their children and so on, each after its parent. The caller frees the items.
typedef VECTOR(uint32_t) pid_list;
pid_list proc_descendants(uint32_t pid);

bool is_same_file(const char *one, const char *other);

#endif
