#include "preload/mapping.h"

#include "preload/environment.h"
#include "preload/lookup.h"
#include "preload/process.h"
#include "preload/thread.h"
#include "unwind/modules.h"
#include "unwind/walk.h"

#include <dlfcn.h>
#include <stdarg.h>
#include <sys/mman.h>

#ifndef MREMAP_DONTUNMAP
#define MREMAP_DONTUNMAP 4 // since glibc 2.32
#endif

static struct hs_ledger *const ledger = &hs_process.ledger;

static struct {
    void *(*mmap)(void *, size_t, int, int, int, off_t);
    void *(*mmap64)(void *, size_t, int, int, int, off_t);
    void *(*mremap)(void *, size_t, size_t, int, ...);
    int (*munmap)(void *, size_t);
    int (*mprotect)(void *, size_t, int);
} next;

static enum { UNRESOLVED, FORWARDING, RECORDING } state;
static struct hs_extent allocator; // its code; empty for glibc's, whose calls reach no hook
static struct hs_mappings books;
static uint64_t books_started_ns;

static void find_allocator(void) {
    struct hs_code code;
    uintptr_t libc = (uintptr_t)hs_look_up(RTLD_NEXT, "gnu_get_libc_version");
    if (hs_modules_find_code((uintptr_t)hs_look_up(RTLD_NEXT, "malloc"), &code) &&
        (libc < code.start || libc >= code.end))
        allocator = (struct hs_extent){code.start, code.end};
}

// The settings have not been read yet, and this is no place to start the profile.
static bool is_wanted(void) {
    const char *value = hs_environment_get(HS_OPTION_PREFIX "MMAP");
    return value &&
           hs_option_set(hs_option_find("MMAP", strlen("MMAP")), value, &hs_process.settings) &&
           hs_process.settings.mmap;
}

HS_COLD void hs_mapping_resolve(void) {
    if (state != UNRESOLVED) return;
    HS_RESOLVE(next, mmap);
    HS_RESOLVE(next, mmap64);
    HS_RESOLVE(next, mremap);
    HS_RESOLVE(next, munmap);
    HS_RESOLVE(next, mprotect);
    bool is_recording = is_wanted();
    if (is_recording) find_allocator();
    state = is_recording ? RECORDING : FORWARDING;
}

struct hs_mappings *hs_mapping_books(void) {
    if (books_started_ns != ledger->started_ns) {
        hs_mappings_open(&books, &ledger->store, &ledger->sites.budget,
                         hs_process.settings.max_size_bytes);
        books_started_ns = ledger->started_ns;
    }
    return &books;
}

static bool is_allocator(uintptr_t code) {
    return code >= allocator.start && code < allocator.end;
}

static inline bool only_forwards(const void *caller) {
    if (HS_UNLIKELY(state == UNRESOLVED)) hs_mapping_resolve();
    return HS_LIKELY(state == FORWARDING) || is_allocator((uintptr_t)caller);
}

#define ONLY_FORWARDS only_forwards(__builtin_return_address(0))

// What a call that succeeded did.
struct change {
    enum { UNMAPS, MAPS, PROTECTS } kind;
    struct hs_extent extent;
    bool is_reserved;
    struct hs_extent vacated; // by a move
    uint64_t serial;          // for `vacated`, and for the extent of UNMAPS
};

static struct hs_extent pages_of(const void *start, size_t bytes) {
    uintptr_t page_bytes = hs_auxiliary(AT_PAGESZ);
    return (struct hs_extent){(uintptr_t)start,
                              ((uintptr_t)start + bytes + page_bytes - 1) & -page_bytes};
}

static bool enter(void) {
    if (hs_self.mode != HS_IN_HOST) {
        if (hs_self.mode != HS_IN_LIBC && hs_process_is_profiled())
            hs_mappings_miss(&ledger->store);
        return false;
    }
    hs_set_mode(HS_RECORDING);
    if (hs_process_prepare()) return true;
    hs_set_mode(HS_IN_HOST);
    return false;
}

static bool lock(void) {
    if (hs_ledger_lock(ledger)) return true;
    hs_mappings_miss(&ledger->store);
    return false;
}

// False if the mapping is not to be the host's: the allocator may get its memory through a
// callback.
static bool walk(const struct hs_caller *caller, struct hs_stack *stack) {
    if (HS_LOAD(ledger->store.header->is_stopped, RELAXED)) return false;
    if (!hs_self.desk) hs_thread_arrive(hs_now_ns(), 0);
    if (!hs_self.desk) {
        hs_mappings_miss(&ledger->store);
        return false;
    }
    hs_walk(&hs_self.stack, hs_self.desk->trail, caller, stack);
    for (uint32_t i = 0; i < stack->depth; i++)
        if (is_allocator(stack->frames[i])) return false;
    return true;
}

static void apply(const struct change *change, const struct hs_stack *stack) {
    struct hs_mappings *mappings = hs_mapping_books();
    hs_mappings_cut(mappings, change->vacated, change->serial);
    if (!stack) {
        hs_mappings_cut(mappings, change->extent,
                        change->kind == UNMAPS ? change->serial : UINT64_MAX);
        return;
    }
    hs_ref site = hs_sites_find(&ledger->sites, stack, hs_self.thread);
    (change->kind == MAPS ? hs_mappings_add : hs_mappings_protect)(mappings, change->extent, site,
                                                                   change->is_reserved);
}

// Without a caller, the extent only leaves the books. The thread's buffer stays closed until its
// next allocation.
static void record(const struct change *change, const struct hs_caller *caller) {
    if (!enter()) return;
    hs_float_state floats = hs_float_enter();
    hs_buffer_close(&hs_self.buffer);
    struct hs_stack stack;
    bool has_stack = caller && walk(caller, &stack);
    if (lock()) {
        hs_thread_publish(hs_now_ns());
        apply(change, has_stack ? &stack : NULL);
        if (has_stack && hs_process.wants_file) hs_process_create_file();
        hs_ledger_unlock(ledger);
    }
    if (hs_self.is_leaving) hs_thread_depart();
    hs_float_leave(floats);
    hs_set_mode(HS_IN_HOST);
}

struct finding {
    bool is_recorded;
    bool is_reserved; // its lowest range is
    bool differs;     // some of it is not in the state that was asked about
};

static struct finding look_up(struct hs_extent extent, bool is_reserved) {
    struct finding found = {0};
    if (!enter()) return found;
    if (lock()) {
        const struct hs_tract *range = hs_mappings_find(hs_mapping_books(), extent);
        found = (struct finding){range, range && range->is_reserved,
                                 hs_mappings_differ(&books, extent, is_reserved)};
        hs_ledger_unlock(ledger);
    }
    hs_set_mode(HS_IN_HOST);
    return found;
}

// A file's mapping is not recorded, but may replace one that was.
static void mapped(const struct hs_caller *caller, void *start, size_t bytes, int protection,
                   int flags) {
    if (start == MAP_FAILED) return;
    struct change change = {
        .kind = MAPS, .extent = pages_of(start, bytes), .is_reserved = protection == PROT_NONE};
    record(&change, flags & MAP_ANONYMOUS ? caller : NULL);
}

#define MMAP_HOOK(name)                                                                          \
    HS_EXPORT void *name(void *hint, size_t bytes, int protection, int flags, int descriptor,    \
                         off_t offset) {                                                         \
        if (ONLY_FORWARDS) return next.name(hint, bytes, protection, flags, descriptor, offset); \
        void *start = next.name(hint, bytes, protection, flags, descriptor, offset);             \
        mapped(&HS_CALLER, start, bytes, protection, flags);                                     \
        return start;                                                                            \
    }

MMAP_HOOK(mmap)
MMAP_HOOK(mmap64)

HS_EXPORT int munmap(void *start, size_t bytes) {
    if (ONLY_FORWARDS) return next.munmap(start, bytes);
    struct change change = {
        .kind = UNMAPS, .extent = pages_of(start, bytes), .serial = HS_LOAD(books.serial, RELAXED)};
    int result = next.munmap(start, bytes);
    if (result == 0) record(&change, NULL);
    return result;
}

// As with realloc, the whole of the new size goes to this caller.
HS_EXPORT void *mremap(void *old, size_t old_bytes, size_t bytes, int flags, ...) {
    va_list rest;
    va_start(rest, flags);
    void *target = flags & (MREMAP_FIXED | MREMAP_DONTUNMAP) ? va_arg(rest, void *) : NULL;
    va_end(rest);
    if (ONLY_FORWARDS) return next.mremap(old, old_bytes, bytes, flags, target);
    struct finding found = look_up(pages_of(old, 1), false);
    struct change change = {.kind = MAPS,
                            .is_reserved = found.is_reserved,
                            .vacated = pages_of(old, flags & MREMAP_DONTUNMAP ? 0 : old_bytes),
                            .serial = HS_LOAD(books.serial, RELAXED)};
    void *start = next.mremap(old, old_bytes, bytes, flags, target);
    if (start == MAP_FAILED) return start;
    change.extent = pages_of(start, bytes);
    record(&change, found.is_recorded ? &HS_CALLER : NULL);
    return start;
}

HS_EXPORT int mprotect(void *start, size_t bytes, int protection) {
    if (ONLY_FORWARDS) return next.mprotect(start, bytes, protection);
    int result = next.mprotect(start, bytes, protection);
    struct change change = {
        .kind = PROTECTS, .extent = pages_of(start, bytes), .is_reserved = protection == PROT_NONE};
    if (result == 0 && look_up(change.extent, change.is_reserved).differs)
        record(&change, &HS_CALLER);
    return result;
}
