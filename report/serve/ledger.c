#include "report/serve/ledger.h"

#include "report/base/clock.h"

#include <fcntl.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

// The file is a series of headings, each followed by its entries, up to one that is all zero.
struct heading {
    uint64_t section;
    uint64_t expires_ns;
    uint64_t count;
};

union record {
    struct heading heading;
    struct ledger_entry entry;
};

_Static_assert(sizeof(union record) == sizeof(struct ledger_entry), "entries are read as records");

typedef VECTOR(union record) record_list;

enum { MOST_RECORDS = (48 << 20) / sizeof(union record), WHOLE_FILE = 0 };

int ledger_open(void) {
    return memfd_create("ledger", MFD_CLOEXEC);
}

// A lock is named by a byte's offset. The kernel releases it when its child ends.
static void set_lock(int ledger, uint64_t name, short type) {
    fcntl(ledger, F_SETLKW, &(struct flock){.l_type = type, .l_start = (off_t)name, .l_len = 1});
}

static bool read_heading(int ledger, size_t at, struct heading *heading) {
    return pread(ledger, heading, sizeof *heading, (off_t)(at * sizeof(union record))) ==
               (ssize_t)sizeof *heading &&
           heading->expires_ns;
}

static bool read_records(int ledger, size_t at, void *records, size_t count) {
    size_t bytes = count * sizeof(union record);
    return pread(ledger, records, bytes, (off_t)(at * sizeof(union record))) == (ssize_t)bytes;
}

ledger_entries ledger_take(int ledger, uint64_t section) {
    set_lock(ledger, section >> 2 | 1, F_WRLCK);
    set_lock(ledger, WHOLE_FILE, F_RDLCK);
    ledger_entries entries = {0};
    struct heading heading;
    for (size_t at = 0; read_heading(ledger, at, &heading); at += 1 + heading.count) {
        if (heading.section != section) continue;
        entries.items =
            with_room(NULL, heading.count + 1, &entries.capacity, sizeof *entries.items);
        if (read_records(ledger, at + 1, entries.items, heading.count))
            entries.count = heading.count;
        break;
    }
    set_lock(ledger, WHOLE_FILE, F_UNLCK);
    return entries;
}

static void add_other_sections(int ledger, uint64_t section, record_list *records) {
    uint64_t now_ns = clock_now_ns(CLOCK_MONOTONIC);
    struct heading heading;
    for (size_t at = 0; read_heading(ledger, at, &heading); at += 1 + heading.count) {
        size_t count = records->count + 1 + heading.count;
        if (heading.section == section || heading.expires_ns < now_ns || count > MOST_RECORDS)
            continue;
        records->items = with_room(records->items, count, &records->capacity, sizeof(union record));
        if (read_records(ledger, at, &records->items[records->count], 1 + heading.count))
            records->count = count;
    }
}

// The first heading is written last, so a child that is killed meanwhile leaves an empty ledger.
static bool write_records(int ledger, const record_list *records) {
    const size_t first = sizeof(union record), rest = (records->count - 1) * first;
    return ftruncate(ledger, 0) == 0 &&
           pwrite(ledger, records->items + 1, rest, (off_t)first) == (ssize_t)rest &&
           pwrite(ledger, records->items, first, 0) == (ssize_t)first;
}

bool ledger_put(int ledger, uint64_t section, const ledger_entries *entries, unsigned seconds) {
    if (entries->count >= MOST_RECORDS) return false;
    record_list records = {0};
    uint64_t expires_ns = clock_now_ns(CLOCK_MONOTONIC) + (uint64_t)seconds * SECOND_NS;
    PUSH(records,
         (union record){
             .heading = {.section = section, .expires_ns = expires_ns, .count = entries->count}});
    for (size_t i = 0; i < entries->count; i++)
        PUSH(records, (union record){.entry = entries->items[i]});
    set_lock(ledger, WHOLE_FILE, F_WRLCK);
    add_other_sections(ledger, section, &records);
    bool is_written = write_records(ledger, &records);
    set_lock(ledger, WHOLE_FILE, F_UNLCK);
    free(records.items);
    return is_written;
}
