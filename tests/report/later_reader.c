// Reads profiles as a later release would, whose layout has a field `later` at the end of the
// header and of each record. Prints what it read, and fails unless each such field is zero.
#include "report/parse/packing.h"
#include "report/parse/profile.h"

#include <stdlib.h>

#ifdef HAS_LATER_FIELDS
#define LATER(record) ((record) ? (record)->later[0] | (record)->later[2] : 0)
#else
#define LATER(record) 0
#endif

static uint64_t print_profile(const struct profile *profile) {
    uint64_t later = LATER(&profile->header) | LATER(profile->timeline) | LATER(profile->breakdown);
    for (size_t i = 0; i < profile->sites.count; i++) {
        const struct profile_site *site = &profile->sites.items[i];
        printf("site %u %.0f %.0f %.16s %.0f\n", site->frame, site->views[VIEW_LIVE].bytes,
               site->views[VIEW_MAPPED].bytes, site->thread ? site->thread->name : "",
               site->history ? site->history->live_bytes[1] : 0);
        later |= LATER(site->thread) | LATER(site->history);
    }
    for (size_t i = 0; i < profile->samples.count; i++)
        later |= LATER(profile->samples.items[i].record);
    for (size_t i = 0; i < profile->size_classes.count; i++)
        later |= LATER(profile->size_classes.items[i].record);
    for (size_t i = 0; i < profile->epochs.count; i++) later |= LATER(profile->epochs.items[i]);
    for (size_t i = 0; i < profile->mappings.count; i++)
        later |= LATER(profile->mappings.items[i].record);
    printf("%zu objects, %zu epochs, %zu addresses, %zu bytes\n", profile->samples.count,
           profile->epochs.count, profile->addresses.count, profile->recorded_bytes);
    return later;
}

int main(void) {
    byte_list image = {0};
    struct profile profile = {0};
    char *problem = unpack_profile(stdin, &image);
    if (!problem) problem = profile_parse(image.items, image.count, &profile);
    if (problem) fputs(problem, stderr);
    int status = problem || print_profile(&profile);
    free(problem);
    profile_free(&profile);
    free(image.items);
    return status;
}
