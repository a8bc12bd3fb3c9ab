// usage: host_launcher NUMBER... NAME=VALUE... PROGRAM [ARGUMENT]...
// Starts a program under a filter that kills it for any system call but those with these numbers,
// and those that host_heir makes itself and the library has no use for.
#include "tests/sandbox/filter.h"

#include <ctype.h>
#include <unistd.h>

static const long own_calls[] = {
#ifdef __x86_64__
    SYS_access,       SYS_arch_prctl,
#else
    SYS_faccessat,
#endif
    SYS_execve,       SYS_brk,        SYS_set_tid_address, SYS_set_robust_list, SYS_rseq,
    SYS_getrandom,    SYS_clone,      SYS_clone3,          SYS_wait4,           SYS_clock_nanosleep,
    SYS_rt_sigaction, SYS_exit,       SYS_exit_group};

int main(int count, char **arguments) {
    static struct filter filter;
    int next = 1;
    for (size_t i = 0; i < sizeof own_calls / sizeof *own_calls; i++)
        on_call(&filter, own_calls[i], ALLOW);
    on_argument(&filter, SYS_prctl, 0, BPF_JEQ, PR_SET_NAME, ALLOW);
    while (next < count && isdigit(*arguments[next]))
        on_call(&filter, atol(arguments[next++]), ALLOW);
    while (next < count && strchr(arguments[next], '=')) putenv(arguments[next++]);
    REQUIRE(next < count);
    install(otherwise(&filter, KILL));
    execv(arguments[next], arguments + next);
    return 127;
}
