// The breakdown of resident memory at exit, for `heapsieve stats` on a process that is gone.
#ifndef HEAPSIEVE_PRELOAD_RUNTIME_RESIDENT_H
#define HEAPSIEVE_PRELOAD_RUNTIME_RESIDENT_H

// Takes it only if there is memory to explain, and the cost is a small part of the time that the
// process has run. Under the recorder's lock, with the header's resident size just read.
void hs_resident_record(void);

#endif
