// Runs a script beside the host `controlled`, which leaves its profiles in "profiles".
#ifndef HEAPSIEVE_TESTS_REPORT_CONTROLLED_H
#define HEAPSIEVE_TESTS_REPORT_CONTROLLED_H

#include "tests/hosts/controlled.h"
#include "tests/support/profiling.h"

// The script has $pid, `order LETTER...` and `control ACTION...`. Returns what it prints.
static inline char *beside_host(const char *settings, const char *script) {
    return shell_ok(
        "set -e; mkdir profiles\n"
        "coproc HOST { exec env LD_PRELOAD=$LIBRARY HEAPSIEVE_OUTPUT=profiles HEAPSIEVE_SEED=1 %s "
        "$HOSTS/controlled; }\n"
        "pid=$HOST_PID to=${HOST[1]} from=${HOST[0]}\n"
        "order() { for letter; do echo $letter >&$to; read -ru $from; done; }\n"
        "control() { $HEAPSIEVE control $pid \"$@\"; }\n"
        "order none\n%s\n"
        "exec {to}>&-; wait $pid",
        settings, script);
}

#endif
