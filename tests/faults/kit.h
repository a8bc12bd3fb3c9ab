// Starts hosts that a test must keep hold of, and sums up profiles without the cost of naming.
#ifndef HEAPSIEVE_TESTS_FAULTS_KIT_H
#define HEAPSIEVE_TESTS_FAULTS_KIT_H

#include "report/parse/profile.h"
#include "tests/faults/script.h"
#include "tests/support/profiling.h"

#define PROFILE "profiles/a.heap"

// Put before a command, has it record every block into PROFILE.
#define PROFILED "env " EXACT " HEAPSIEVE_OUTPUT=" PROFILE " LD_PRELOAD=$LIBRARY "

// The same, as an environment.
extern char *const profiled_environment[];

struct summary {
    struct hs_header header;
    bool running;
    struct hs_tally views[VIEW_COUNT];
};

// Fails the test unless the profile opens, and no site has more in any view than in its total.
struct summary summary_of(const char *path);

// Leaves an empty directory "profiles".
void clear_profiles(void);

struct waiting_host {
    int child;
    int pid; // as it printed it
    int input;
    int output;
};

// Runs a command under bash until it prints a number, and leaves it waiting for its input to end.
struct waiting_host start_waiting(const char *command);

// Ends its input, and waits for it. `err` is not captured.
struct outcome release(struct waiting_host host);

// Whether this user may run a command after IN_OWN_MOUNTS. Says so if not.
#define IN_OWN_MOUNTS "unshare --map-root-user --mount "
bool may_mount(void);

#endif
