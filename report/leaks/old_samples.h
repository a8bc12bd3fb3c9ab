// A few live blocks that cover a process's run evenly.
//
// Blocks enter a queue of fixed size in order of birth. Each has a span: the bytes that the process
// allocated since the entry before it. When the queue is full the least span leaves, and goes to
// the next younger entry, or waits for the next to come. So no byte of span is ever lost.
#ifndef HEAPSIEVE_REPORT_LEAKS_OLD_SAMPLES_H
#define HEAPSIEVE_REPORT_LEAKS_OLD_SAMPLES_H

#include "report/model/model.h"

struct old_sample {
    const struct sample *sample;
    uint64_t span_bytes;
};
typedef VECTOR(struct old_sample) old_sample_list;

// Thins the blocks of one process to `most`, oldest first. Their spans then add up to
// `allocated_bytes`, since the youngest also takes what came after it.
void keep_old_samples(old_sample_list *list, size_t most, uint64_t allocated_bytes);

#endif
