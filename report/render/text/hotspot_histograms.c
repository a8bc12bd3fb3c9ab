#include "report/base/text.h"
#include "report/render/stats.h"
#include "report/render/text/parts.h"

#include <stdlib.h>

enum { CLASSES_SHOWN = 3 };

// Returns the heaviest of the classes and empties it, or `count` if none has 1% of the bytes.
static size_t take_heaviest(struct hs_tally *classes, size_t count, double all_bytes,
                            struct phrase *share) {
    size_t heaviest = 0;
    for (size_t i = 1; i < count; i++)
        if (classes[i].bytes > classes[heaviest].bytes) heaviest = i;
    if (classes[heaviest].bytes * 100 < all_bytes) return count;
    *share = say_percent(classes[heaviest].bytes, all_bytes);
    classes[heaviest].bytes = 0;
    return heaviest;
}

static void put_classes(struct page *page, const char *label, char *list) {
    if (list) page_paragraph(page, label, list + sizeof ",");
    free(list);
}

void put_hotspot_histograms(struct page *page, const struct site_classes *classes,
                            const struct hotspots *hotspots, const struct hotspot *hotspot) {
    struct histograms histograms = {0};
    for (uint32_t i = hotspot->last_member; i != NONE; i = hotspots->members.items[i].previous)
        histograms_add_site(&histograms, classes, hotspots->members.items[i].site);
    if (histograms.bytes < 1) {
        page_line(page, "        Its sizes and lifetimes are not in the profile.");
        return;
    }
    double live_bytes = histograms.bytes;
    for (size_t i = 0; i < HS_LIFETIME_CLASSES; i++) live_bytes -= histograms.lifetimes[i].bytes;
    char *sizes = NULL, *lifetimes = NULL;
    struct phrase share;
    for (int shown = 0; shown < CLASSES_SHOWN; shown++) {
        size_t i = take_heaviest(histograms.sizes, HS_SIZE_CLASSES, histograms.bytes, &share);
        if (i < HS_SIZE_CLASSES) text_append(&sizes, ", %s %s", share.text, say_sizes(i, i).text);
        i = take_heaviest(histograms.lifetimes, HS_LIFETIME_CLASSES, histograms.bytes, &share);
        if (i < HS_LIFETIME_CLASSES)
            text_append(&lifetimes, ", %s %s", share.text, say_lifetime(i));
    }
    if (live_bytes * 100 >= histograms.bytes)
        text_append(&lifetimes, ", %s still live", say_percent(live_bytes, histograms.bytes).text);
    put_classes(page, "        sizes: ", sizes);
    put_classes(page, "        lived: ", lifetimes);
}
