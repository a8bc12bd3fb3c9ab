// The walker of glibc's heap. The image is a copy of the host that HEAP_HOST starts, and the input
// is a list of edits to its words, by their numbers, so that it means the same in the next run.
#include "report/heap/glibc.h"
#include "report/trace/freeze.h"
#include "tests/fuzz/fuzz.h"
#include "tests/heap/truth.h"

#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

enum { MAX_COPIED_BYTES = 4 << 20, MAX_EDITS = 32 };

struct edit {
    uint16_t word;
    uint16_t other;
    uint8_t kind;
    int8_t amount;
};

struct word {
    uint64_t address;
    uint64_t *copy;
};

static struct image image;
static loaded_modules modules;
static char **copies;             // of each region, or NULL
static VECTOR(struct word) words; // those that are likely to matter

static char *copy_at(uint64_t address, size_t *room) {
    const struct region *region = image_region_at(&image, address);
    char *copy = region ? copies[region - image.regions.items] : NULL;
    *room = copy ? region->end - address : 0;
    return copy ? copy + (address - region->start) : NULL;
}

static size_t read_copy(void *unused, uint64_t address, void *bytes, size_t count) {
    (void)unused;
    size_t done = 0, room;
    for (const char *copy; done < count && (copy = copy_at(address + done, &room)); done += room) {
        if (room > count - done) room = count - done;
        memcpy((char *)bytes + done, copy, room);
    }
    return done;
}

static struct address_range all_data(void *unused, struct address_range within) {
    (void)unused;
    for (size_t i = 0; i < image.regions.count; i++) {
        const struct region *region = &image.regions.items[i];
        if (copies[i] && region->end > within.start && region->start < within.end)
            return (struct address_range){region->start > within.start ? region->start
                                                                       : within.start,
                                          region->end < within.end ? region->end : within.end};
    }
    return (struct address_range){0};
}

static void copy_host(void) {
    static struct truth truth;
    int input[2];
    assert(getenv("HEAP_HOST") && pipe(input) == 0 && dup2(input[0], STDIN_FILENO) == STDIN_FILENO);
    fcntl(input[1], F_SETFD, FD_CLOEXEC);
    FILE *output = popen("exec $HEAP_HOST 1 small threads", "r"); // NOLINT(cert-env33-c)
    assert(output && fread(&truth, sizeof truth, 1, output) == 1);
    assert(freeze_process(&(struct freeze_request){.pid = truth.pid}, &image));
    modules = modules_find(&image);
    copies = zeroed(image.regions.count, sizeof *copies);
    for (size_t i = 0; i < image.regions.count; i++) {
        const struct region *region = &image.regions.items[i];
        size_t bytes = region->end - region->start;
        if (!region->is_readable || bytes > MAX_COPIED_BYTES) continue;
        copies[i] = zeroed(bytes, 1);
        image_read(&image, region->start, copies[i], bytes);
    }
    image_release(&image);
    close(input[1]);
    pclose(output);
    image.source = (struct image_source){.read = read_copy, .next_data = all_data};
}

// The host fills its blocks with one byte. Words that are not such filler, and their neighbours,
// are malloc's.
static void list_words(void) {
    struct heap heap = {0};
    assert(!glibc_walk(&image, &modules, &heap) && heap.blocks.count);
    for (size_t i = 0; i < heap.owned.count; i++) {
        struct address_range range = heap.owned.items[i];
        size_t room;
        for (uint64_t at = range.start, before = 1; at < range.end; at += 8) {
            uint64_t *copy = (uint64_t *)copy_at(at, &room);
            if (!copy) break;
            if (*copy != before) PUSH(words, (struct word){at, copy});
            before = *copy;
        }
    }
    heap_free(&heap);
}

static uint64_t edited(struct edit edit, uint64_t value) {
    struct word other = words.items[edit.other % words.count];
    uint64_t own_address = words.items[edit.word % words.count].address;
    uint64_t step = (uint64_t)edit.amount * 8;
    const uint64_t choices[] = {
        value + step,
        value + step * 512,
        value ^ UINT64_C(1) << edit.other % 64,
        (uint64_t)edit.amount,
        *other.copy,
        other.address + step,
        (other.address + step) ^ own_address >> 12,
    };
    return choices[edit.kind % COUNT_OF(choices)];
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t bytes) {
    if (!copies) copy_host(), list_words();
    uint64_t *places[MAX_EDITS], saved[MAX_EDITS];
    size_t count = 0;
    for (struct edit edit; count < MAX_EDITS && (count + 1) * sizeof edit <= bytes; count++) {
        memcpy(&edit, data + count * sizeof edit, sizeof edit);
        places[count] = words.items[edit.word % words.count].copy;
        saved[count] = *places[count];
        *places[count] = edited(edit, saved[count]);
    }
    struct heap heap = {0};
    char *refusal = glibc_walk(&image, &modules, &heap);
    for (size_t i = 0, end = 0; !refusal && i < heap.blocks.count; i++) {
        struct block block = heap.blocks.items[i];
        assert(block.start >= end && block.start % 16 == 0 && block.bytes &&
               block.bytes < 1u << 30);
        end = block.start + block.bytes;
    }
    free(refusal);
    heap_free(&heap);
    while (count--) *places[count] = saved[count];
    return 0;
}
