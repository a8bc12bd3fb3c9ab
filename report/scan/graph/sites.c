#include "report/scan/graph/sites.h"

#include "report/scan/graph/arrays.h"
#include "sampler/format/tally.h"

#include <stdlib.h>

static int compare_sites(const void *a, const void *b) {
    return COMPARE(((const struct found_site *)a)->site, ((const struct found_site *)b)->site);
}

void list_sites(const struct graph *graph, const uint8_t *states, struct findings *findings) {
    struct index keys = {0};
    for (size_t i = 0; i < graph->input->sample_count; i++) {
        const struct scanned_sample *sample = &graph->input->samples[i];
        uint32_t block = graph->sampled_blocks[i], key;
        if (block == NO_NODE) continue;
        if (INDEX_ADD(&keys, &key, sample->site))
            PUSH(findings->sites, (struct found_site){.site = sample->site, .path_root = NONE});
        struct found_site *site = &findings->sites.items[key];
        hs_tally_add(&site->states[states[block]], hs_tally_of(sample->size_bytes, sample->count));
        if (states[block] == LOST_DIRECTLY || states[block] == LOST_INDIRECTLY)
            site->seen_lost_bytes += sample->size_bytes;
    }
    index_free(&keys);
    SORT(findings->sites, compare_sites);
}

struct found_site *site_of_sample(const struct findings *findings,
                                  const struct scanned_sample *sample) {
    struct found_site *site = findings->sites.items;
    for (size_t count = findings->sites.count; count > 1; count -= count / 2)
        site += site[count / 2].site <= sample->site ? count / 2 : 0;
    return site;
}

static int compare_shares(const void *left, const void *right) {
    const struct site_share *a = left, *b = right;
    return a->bytes != b->bytes ? COMPARE(b->bytes, a->bytes) : COMPARE(a->root, b->root);
}

void list_site_roots(const struct graph *graph, const struct numbering *numbering,
                     const uint32_t *root_places, struct findings *findings) {
    struct index keys = {0};
    // Where each key is in its site's held_by.
    size_t *places = array_new(graph->input->sample_count, sizeof *places);
    for (size_t i = 0; i < graph->input->sample_count; i++) {
        const struct scanned_sample *sample = &graph->input->samples[i];
        uint32_t block = graph->sampled_blocks[i], key;
        if (block == NO_NODE || !numbering->numbers[block]) continue;
        uint32_t first_root = first_root_of(numbering, numbering->numbers[block]);
        uint32_t root = root_places[flip_root(numbering, first_root)];
        struct found_site *site = site_of_sample(findings, sample);
        if (INDEX_ADD(&keys, &key, sample->site, root)) {
            places[key] = site->held_by.count;
            PUSH(site->held_by, (struct site_share){.root = root});
        }
        site->held_by.items[places[key]].bytes +=
            hs_tally_of(sample->size_bytes, sample->count).bytes;
    }
    for (size_t i = 0; i < findings->sites.count; i++) {
        struct found_site *site = &findings->sites.items[i];
        SORT(site->held_by, compare_shares);
        if (site->held_by.count) site->path_root = site->held_by.items[0].root;
    }
    index_free(&keys);
    array_free(places);
}
