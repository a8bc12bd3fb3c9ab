#include "report/scan/findings.h"

#include <stdlib.h>

const char *const root_kind_names[ROOT_KINDS] = {"global", "stack", "tls", "mapping", "shared"};

struct block_sum findings_lost(const struct findings *findings) {
    const struct block_sum *direct = &findings->states[LOST_DIRECTLY],
                           *indirect = &findings->states[LOST_INDIRECTLY];
    return (struct block_sum){direct->bytes + indirect->bytes, direct->count + indirect->count};
}

void findings_free(struct findings *findings) {
    for (size_t i = 0; i < findings->sites.count; i++) {
        free(findings->sites.items[i].held_by.items);
        free(findings->sites.items[i].path.items);
    }
    free(findings->roots.items);
    free(findings->classes.items);
    free(findings->holders.items);
    free(findings->sites.items);
    free((void *)findings->notices.items);
    string_pool_free(&findings->strings);
    *findings = (struct findings){0};
}
