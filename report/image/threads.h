// What glibc keeps about threads: their descriptors, stacks and thread-local storage. A field whose
// place differs between versions is found by its contents. What is not recognised is not reported.
#ifndef HEAPSIEVE_REPORT_IMAGE_THREADS_H
#define HEAPSIEVE_REPORT_IMAGE_THREADS_H

#include "report/image/modules.h"

// A descriptor is at its thread's pointer, and is at least this large.
enum { DESCRIPTOR_BYTES = 2304, DESCRIPTOR_DTV_OFFSET = 8 };

// The memory that holds a thread's stack, then its static storage and its descriptor. It is empty
// for the first thread, whose stack is the kernel's.
struct address_range thread_stack_block(const struct image *image, uint64_t descriptor);

// One whose stack glibc made, and has not yet unmapped or reused.
struct ended_thread {
    uint64_t descriptor;
    struct address_range stack_block;
    bool awaits_join; // so its result is still to be had
};
typedef VECTOR(struct ended_thread) ended_threads;

ended_threads threads_find_ended(const struct image *image, const loaded_modules *modules);

struct tls_module {
    const struct loaded_module *module;
    uint64_t offset_bytes; // below each thread's pointer, or zero if it is allocated on demand
    uint64_t id;           // its place in each thread's DTV
};
typedef VECTOR(struct tls_module) tls_modules;

tls_modules tls_find_modules(const struct image *image, const loaded_modules *modules);

// Where a thread has the module's storage, or zero if it has none yet.
uint64_t tls_address_in(const struct image *image, const struct tls_module *tls,
                        uint64_t descriptor);

#endif
