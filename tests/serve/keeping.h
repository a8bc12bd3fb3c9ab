// Shell functions for the tests of prune and of the archive. Profiles go to the directory "d".
#ifndef HEAPSIEVE_TESTS_SERVE_KEEPING_H
#define HEAPSIEVE_TESTS_SERVE_KEEPING_H

#include "tests/support/support.h"

// ended NAME: leaves d/NAME.heap. start NAME [WRAPPER...]: runs $program until the script ends, and
// sets $pid. die: kills that. await CONDITION: waits for it. settle FILE: as if it were not new.
#define KEEPING                                                                              \
    "set -e; mkdir -p d; program=$HOSTS/controlled\n"                                        \
    "await() { for _ in {1..1000}; do eval \"$1\" && return; sleep 0.02; done\n"             \
    "    echo \"never: $1\" >&2; cat serve.err >&2; exit 1; }\n"                             \
    "ended() { HEAPSIEVE_OUTPUT=d/$1.heap LD_PRELOAD=$LIBRARY ls >/dev/null; }\n"            \
    "start() { rm -f in out; mkfifo in out\n"                                                \
    "    \"${@:2}\" env HEAPSIEVE_OUTPUT=d/$1.heap LD_PRELOAD=$LIBRARY $program <in >out & " \
    "pid=$!\n"                                                                               \
    "    exec {to}>in {from}<out; echo a >&$to; read -ru $from; }\n"                         \
    "die() { kill -KILL $pid; wait $pid 2>/dev/null || :; }\n"                               \
    "settle() { touch -d '1 minute ago' \"$@\"; }\n"                                         \
    "prune() { $HEAPSIEVE prune \"$@\"; }\n"

#define keeping(script) shell_ok("%s%s", KEEPING, script)

#define IN_CONTAINER "unshare -Urmpf --mount-proc "

static inline bool has_containers(void) {
    bool has = shell(IN_CONTAINER "mount -t tmpfs none .").status == 0;
    if (!has) printf("skipped %s: this user cannot make namespaces\n", tcase_name());
    return has;
}

#endif
