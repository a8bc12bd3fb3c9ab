#include "preload/runtime/exit_scan.h"

#include "preload/runtime/process.h"

enum { SLEEP_NS = 1000000 };

// The latest profiles to have asked for a scan, and to have had it. A forked child has a later one.
static uint32_t asked_profile, scanned_profile;

// Once the command has gone, anyone may take its socket's name.
static bool is_trusted(long descriptor) {
    struct ucred peer;
    return HS_SYSCALL(getsockopt, descriptor, SOL_SOCKET, SO_PEERCRED, &peer,
                      &(socklen_t){sizeof peer}) == 0 &&
           (peer.uid == 0 || peer.uid == hs_auxiliary(AT_EUID));
}

HS_COLD void hs_tell_scanner(enum hs_scan_event event) {
    struct sockaddr_un address = hs_scan_address(hs_process.settings.run_id);
    long descriptor = HS_SYSCALL(socket, AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC);
    if (descriptor < 0) return;
    if (HS_SYSCALL(connect, descriptor, &address, sizeof address) == 0 && is_trusted(descriptor) &&
        HS_SYSCALL(sendto, descriptor, &(char){(char)event}, 1, MSG_NOSIGNAL) == 1)
        while (HS_SYSCALL(read, descriptor, &(char){0}, 1) == -EINTR) continue;
    HS_SYSCALL(close, descriptor);
}

// Several threads may end the process at once, and none may do so under the scan.
HS_COLD void hs_wait_for_scan(void) {
    uint32_t profile = hs_process.profile;
    uint64_t signals = hs_block_signals();
    if (__atomic_exchange_n(&asked_profile, profile, __ATOMIC_RELAXED) != profile) {
        hs_tell_scanner(HS_SCAN_EXIT);
        HS_STORE(scanned_profile, profile, RELAXED);
    }
    while (HS_LOAD(scanned_profile, RELAXED) != profile) hs_sleep(SLEEP_NS);
    hs_restore_signals(signals);
}
