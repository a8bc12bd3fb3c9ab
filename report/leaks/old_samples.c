#include "report/leaks/old_samples.h"

#include <string.h>

static int compare_births(const void *left, const void *right) {
    const struct sample *a = ((const struct old_sample *)left)->sample;
    const struct sample *b = ((const struct old_sample *)right)->sample;
    if (a->position != b->position) return COMPARE(a->position, b->position);
    return a->born_ns != b->born_ns ? COMPARE(a->born_ns, b->born_ns) : COMPARE(a, b);
}

static size_t least_span(const struct old_sample *queue, size_t count) {
    size_t least = 0;
    for (size_t i = 1; i < count; i++)
        if (queue[i].span_bytes < queue[least].span_bytes) least = i;
    return least;
}

void keep_old_samples(old_sample_list *list, size_t most, uint64_t allocated_bytes) {
    SORT(*list, compare_births);
    struct old_sample *queue = list->items;
    size_t count = 0, least = 0;
    uint64_t covered_bytes = 0;
    for (size_t i = 0; i < list->count; i++) {
        struct old_sample newcomer = {queue[i].sample, queue[i].sample->position - covered_bytes};
        if (count == most && newcomer.span_bytes <= queue[least].span_bytes) continue;
        covered_bytes = newcomer.sample->position;
        queue[count++] = newcomer;
        if (count > most) {
            queue[least + 1].span_bytes += queue[least].span_bytes;
            memmove(&queue[least], &queue[least + 1], (--count - least) * sizeof *queue);
        }
        if (count == most) least = least_span(queue, count);
    }
    if (count && allocated_bytes > covered_bytes)
        queue[count - 1].span_bytes += allocated_bytes - covered_bytes;
    list->count = count;
}
