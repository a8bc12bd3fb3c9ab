// The processes whose profiles are in some directories, and their programs. It reads little more
// than headers, so it is cheap to refresh for each request. It is for one thread at a time.
#ifndef HEAPSIEVE_REPORT_SERVE_FLEET_H
#define HEAPSIEVE_REPORT_SERVE_FLEET_H

#include "report/load/targets.h"

// The programs past the limit share one name. No file can have it.
enum { MOST_PROGRAMS = 100 };
#define OTHER_PROGRAMS "other/programs"

// No two processes share one, nor do the programs that one process runs in turn.
struct process_key {
    uint64_t words[3];
};

struct fleet_process {
    struct process_key key;
    char *path;       // of its profile
    char *program;    // as in a report, but short, printable and valid UTF-8
    uint32_t pid;     // as we see it. Zero if it is out of our sight, or was never seen to run.
    uint32_t own_pid; // as it sees itself, which differs in a container
    bool is_running;
    uint32_t account; // if it is running, its place among the fleet's programs

    // From its header.
    enum hs_end end;
    uint32_t flags;
    double live_variance;
    double max_interval_bytes;
    uint32_t notices;
    uint64_t started_unix_ns;
    uint64_t updated_ns;
    uint64_t allocated_bytes;
    uint64_t resident_bytes;
    uint64_t profile_bytes;
    double live_bytes;
};

// It outlasts its processes and their files. Only after an idle hour may another take its place.
struct fleet_program {
    char *name;
    size_t running;
    uint64_t allocated_bytes; // by all of its processes that were ever seen
    uint64_t active_ns;       // when one last was, on the monotonic clock
};

// All zero but for `directories` to begin with. A refresh moves and frees all that it holds.
struct fleet {
    char *const *directories;               // borrowed; ends with NULL
    VECTOR(struct fleet_process) processes; // running or not; no snapshot, and no copy
    VECTOR(struct fleet_program) programs;
    size_t unreadable_files; // that are named as profiles are, or begin as they do
    size_t unreadable_directories;
    uint64_t refreshed_ns; // on the monotonic clock
    struct index keys;     // beside `processes`
};

// Looks at the directories again. Call it before deleting profiles, so that their last bytes count.
void fleet_refresh(struct fleet *fleet);

// Zero or NULL matches all.
struct fleet_choice {
    uint32_t pid; // ours for it. Only a process that is out of our sight goes by its own.
    const char *program;
};

bool fleet_matches(const struct fleet *fleet, const struct fleet_process *process,
                   struct fleet_choice choice);

// Adds the profiles of the running processes that match, and returns how many. One that proves
// unsound or has gone is left out of a model, as if a directory had given it.
size_t fleet_select(const struct fleet *fleet, struct fleet_choice choice, struct targets *targets);

// Likewise for one process, running or not.
bool fleet_add_target(const struct fleet_process *process, struct targets *targets);

struct process_key process_key_of(const struct hs_header *header);

// NULL if it has gone.
const struct fleet_process *fleet_find(const struct fleet *fleet, struct process_key key);

void fleet_free(struct fleet *fleet);

#endif
