// What the library and the command agree on, for a process to be scanned as it ends.
#ifndef HEAPSIEVE_SAMPLER_FORMAT_SCAN_H
#define HEAPSIEVE_SAMPLER_FORMAT_SCAN_H

#include <stdint.h>
#include <sys/socket.h>
#include <sys/un.h>

// Follows the number in HEAPSIEVE_RUN_ID, if each process is to wait for a scan.
#define HS_SCAN_SUFFIX "+scan"

// The abstract socket that the command listens on. A process connects, and goes on once the other
// end is closed.
static inline struct sockaddr_un hs_scan_address(uint64_t run_id) {
    struct sockaddr_un address = {AF_UNIX, "\0heapsieve-scan-"};
    for (char *digit = address.sun_path + sizeof "heapsieve-scan-"; run_id; run_id /= 10)
        *digit++ = (char)('0' + run_id % 10);
    return address;
}

#endif
