// What the library and the command agree on, for a process to be scanned as it ends.
#ifndef HEAPSIEVE_SAMPLER_FORMAT_SCAN_H
#define HEAPSIEVE_SAMPLER_FORMAT_SCAN_H

#include <stdint.h>
#include <sys/socket.h>
#include <sys/un.h>

// Follows the number in HEAPSIEVE_RUN_ID, if each process is to wait for a scan.
#define HS_SCAN_SUFFIX "+scan"

// The abstract socket that the command listens on. A process connects, sends one of these as a
// byte, and goes on once the other end is closed.
enum hs_scan_event { HS_SCAN_EXIT = 1, HS_SCAN_EXEC, HS_SCAN_FAILED_EXEC };

static inline struct sockaddr_un hs_scan_address(uint64_t run_id) {
    struct sockaddr_un address = {AF_UNIX, "\0heapsieve-scan-"};
    for (char *digit = address.sun_path + sizeof "heapsieve-scan-"; run_id; run_id /= 10)
        *digit++ = (char)('0' + run_id % 10);
    return address;
}

#endif
