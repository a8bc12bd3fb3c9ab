#include "report/image/image.h"

#include <stdlib.h>

size_t image_read(const struct image *image, uint64_t address, void *bytes, size_t count) {
    return image->source.read(image->source.data, address, bytes, count);
}

bool image_read_word(const struct image *image, uint64_t address, uint64_t *word) {
    return image_read(image, address, word, sizeof *word) == sizeof *word;
}

struct address_range image_next_data(const struct image *image, struct address_range within) {
    return image->source.next_data(image->source.data, within);
}

static int compare_to_region(const void *key, const void *item) {
    uint64_t address = *(const uint64_t *)key;
    const struct region *region = item;
    return (address >= region->end) - (address < region->start);
}

const struct region *image_region_at(const struct image *image, uint64_t address) {
    return image->regions.count ? bsearch(&address, image->regions.items, image->regions.count,
                                          sizeof(struct region), compare_to_region)
                                : NULL;
}

bool image_release(struct image *image) {
    bool is_sound = !image->source.close || image->source.close(image->source.data);
    image->source = (struct image_source){0};
    return is_sound;
}

void image_free(struct image *image) {
    image_release(image);
    free(image->regions.items);
    free(image->threads.items);
    free((void *)image->notices.items);
    string_pool_free(&image->strings);
    *image = (struct image){0};
}
