// A program that does what its seed says. A script is a run of random steps, and a step may play
// another script on a thread, a fiber, a signal handler or a plugin's frame.
//
// Invariant: a script's choices follow from its own seed, never from timing or from addresses. So
// one seed over one allocator always gives the same output and status.
#ifndef HEAPSIEVE_TESTS_MIXED_HOST_SCRIPT_H
#define HEAPSIEVE_TESTS_MIXED_HOST_SCRIPT_H

#include "tests/hosts/host.h"
#include "tests/mixed/count.h"
#include "tests/mixed/random.h"

#include <stdbool.h>

enum { MOST_THREADS = 3, MOST_FIBERS = 2, STATUSES = 64 };

struct script {
    uint64_t random;
    unsigned steps;     // still to take
    unsigned depth;     // scripts around this one, in this process and its ancestors
    bool is_last;       // ends the process instead of returning
    bool is_main;       // played by main itself
    bool is_early;      // libc's constructors have not run
    bool is_cramped;    // its stack has room only for allocating
    bool is_in_handler; // its thread's alternate stack may be in use
    bool has_company;   // threads that it did not start may be running
    struct fiber *own_fiber;
    struct thread *threads[MOST_THREADS];
    struct fiber *fibers[MOST_FIBERS];
};

// The program as one exec started it, or as one fork copied it.
extern struct image {
    const char *path;
    char **environment;
    bool is_first; // has the pid that the run began with, and so may print
    bool lingers;
    bool may_be_attached;
    bool has_glibc_malloc;
    bool has_fork_handlers; // its allocator works in the child of a busy process
    unsigned forks;         // between the exec and this process
    uint64_t digest;        // a sum, so that the order of its terms does not matter
    struct count count;
} image;

#define ADD(place, amount) __atomic_fetch_add(&(place), (amount), __ATOMIC_RELAXED)

static inline unsigned pick(struct script *script, unsigned choices) {
    return (unsigned)(next_random(&script->random) % choices);
}

static inline bool one_in(struct script *script, unsigned choices) {
    return pick(script, choices) == 0;
}

// script.c
void choose_weights(uint64_t seed);
unsigned choose_length(struct script *script);
struct script inner_script(struct script *outer);
bool is_alone(const struct script *script); // every other thread is blocked, and holds no lock
void play(struct script *script);

// stacks.c
struct stack {
    char *start;
    size_t bytes;
};
struct stack map_stack(struct script *script, bool is_cramped);
void unmap_stack(struct stack stack);

// blocks.c
void allocate_one(struct script *script);
void allocate_many_ways(struct script *script);
void allocate_one_way(struct script *script);
void free_some(struct script *script);
void map_pages(struct script *script);

// threads.c
void prepare_threads(void);
void run_thread(struct script *script);
void start_thread(struct script *script);
void join_threads(struct script *script);
void call_on_thread(struct script *script, void (*function)(void *), void *argument);

// fibers.c
void run_fiber(struct script *script);
void resume_fiber(struct script *script);
void move_fiber(struct script *script);
void yield(struct script *script);
void finish_fibers(struct script *script);

// signals.c and timers.c
void prepare_signals(void);
void run_handler(struct script *script);
struct stack open_alternate_stack(struct script *script);
void close_alternate_stack(struct stack stack);
void prepare_timers(void);
void run_under_timer(struct script *script);

// plugins.c
void run_plugin(struct script *script);
void lock_loader(void);
void unlock_loader(void);

// children.c
void fork_child(struct script *script);
void spawn_child(struct script *script);

// ends.c
struct command {
    char seed[24], depth[12];
    char *arguments[5];
};
void next_command(struct script *script, bool is_first, struct command *command);
void fail_to_exec(struct script *script);
_Noreturn void end_at_once(struct script *script); // by calls that are async-signal-safe
_Noreturn void end_process(struct script *script);

#endif
