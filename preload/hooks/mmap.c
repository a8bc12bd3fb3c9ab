#include "preload/hooks/mmap.h"

#include "preload/hooks/forward.h"
#include "preload/hooks/python_binding.h"
#include "preload/runtime/environment.h"
#include "preload/runtime/lookup.h"
#include "preload/runtime/python_stack.h"
#include "preload/runtime/resident.h"
#include "preload/runtime/thread.h"
#include "unwind/elf/modules.h"
#include "unwind/walk.h"

#include <dlfcn.h>
#include <stdarg.h>
#include <sys/mman.h>

#ifndef MREMAP_DONTUNMAP
#define MREMAP_DONTUNMAP 4 // since glibc 2.32
#endif

static struct hs_mappings *const mappings = &hs_process.recorder.mappings;

static enum { UNRESOLVED, FORWARDING, RECORDING } state;
static struct hs_extent allocator; // its code; empty for glibc's, whose calls reach no hook
static uint64_t latest_serial;

static void find_allocator(void) {
    struct hs_code code;
    uintptr_t libc = (uintptr_t)hs_look_up(RTLD_NEXT, "gnu_get_libc_version");
    if (hs_modules_find_code((uintptr_t)hs_look_up(RTLD_NEXT, "malloc"), &code) &&
        (libc < code.start || libc >= code.end))
        allocator = (struct hs_extent){code.start, code.end};
}

// The settings may not have been read yet, and this is no place to start the profile. Threads that
// race here store the same values.
HS_COLD void hs_mmap_prepare(void) {
    if (HS_LOAD(state, ACQUIRE) != UNRESOLVED) return;
    bool is_recording = hs_is_switched_on(hs_environment_get(HS_OPTION_PREFIX "MMAP"));
    bool is_exact = hs_is_exact_interval(hs_environment_get(HS_OPTION_PREFIX "INTERVAL"));
    if (is_recording || is_exact) find_allocator();
    HS_STORE(hs_page_owners.knows_allocator, is_exact && allocator.end, RELAXED);
    HS_STORE(state, is_recording ? RECORDING : FORWARDING, RELEASE);
}

// What the allocator mapped before the attach is not known, so none of its pages are listed.
void hs_mmap_attach(bool is_recording) {
    if (HS_LOAD(state, RELAXED) == UNRESOLVED) find_allocator();
    HS_STORE(state, is_recording ? RECORDING : FORWARDING, RELEASE);
}

static bool is_allocator(uintptr_t code) {
    return code >= allocator.start && code < allocator.end;
}

static inline bool only_forwards(const void *caller) {
    if (HS_UNLIKELY(HS_LOAD(state, ACQUIRE) == UNRESOLVED)) hs_mmap_prepare();
    return HS_LIKELY(state == FORWARDING) || is_allocator((uintptr_t)caller) ||
           hs_self.is_in_python_pool;
}

#define ONLY_FORWARDS only_forwards(__builtin_return_address(0))

// A scan must tell the allocator's memory from the program's. A range that the allocator moves, or
// that a failed call leaves in place, is forgotten: that can hide a leak, but not invent one.
static bool lists_pages_of(const void *caller) {
    return HS_UNLIKELY(HS_LOAD(hs_page_owners.knows_allocator, RELAXED)) &&
           is_allocator((uintptr_t)caller);
}

static void *list_pages(void *start, size_t bytes) {
    if (start != MAP_FAILED) hs_pages_add(&hs_page_owners.allocator, start, bytes);
    return start;
}

static void forget_pages(const void *start, size_t bytes) {
    if (HS_UNLIKELY(HS_LOAD(hs_page_owners.knows_allocator, RELAXED)))
        hs_pages_remove(&hs_page_owners.allocator, start, bytes);
}

// What a call that succeeded did.
struct change {
    enum { UNMAPS, MAPS, MOVES, PROTECTS } kind;
    struct hs_extent extent;
    bool is_reserved;
    struct hs_extent source; // of a move
    bool keeps_source;
    bool is_recorded;      // the source is known to have been recorded
    uint64_t older_serial; // the latest before the call
    uint64_t serial;       // drawn after it
    struct hs_thread_name thread;
    const struct hs_stack *stack; // NULL if the extent only leaves the records
};

static struct hs_extent pages_of(const void *start, size_t bytes) {
    uintptr_t page_bytes = hs_auxiliary(AT_PAGESZ);
    return (struct hs_extent){(uintptr_t)start,
                              ((uintptr_t)start + bytes + page_bytes - 1) & -page_bytes};
}

// False if the mapping is not to be the host's: the allocator may get its memory through a
// callback.
static bool walk(const struct hs_caller *caller, struct hs_stack *stack) {
    if (HS_LOAD(hs_store_header(&recorder->store)->is_stopped, RELAXED)) return false;
    if (!hs_self.data) hs_thread_start(hs_now_ns(), 0);
    if (!hs_self.data) {
        hs_mappings_miss(&recorder->store);
        return false;
    }
    hs_walk(&hs_self.stack, hs_self.data->last_walk, caller, stack);
    for (uint32_t i = 0; i < stack->depth; i++)
        if (is_allocator(stack->frames[i])) return false;
    return true;
}

// The range that a move takes its state from. Newer ones have taken its place since.
static const struct hs_mapped_range *find_source(const struct change *change) {
    struct hs_extent first_page = {change->source.start, change->source.start + 1};
    const struct hs_mapped_range *range = hs_mappings_find(mappings, first_page);
    return range && range->serial <= change->older_serial ? range : NULL;
}

// Signals wait, since a handler that jumped would leave the ranges out of order.
static void apply(void *data) {
    const struct change *change = data;
    const struct hs_stack *stack = change->stack;
    struct hs_mapped_range range = {change->extent, change->serial, .born_ns = recorder->now_ns,
                                    .is_reserved = change->is_reserved};
    if (change->kind == PROTECTS && !hs_mappings_differ(mappings, range.extent, range.is_reserved))
        return;
    uint64_t signals = hs_block_signals();
    if (change->kind == MOVES) {
        const struct hs_mapped_range *source = change->is_recorded ? NULL : find_source(change);
        range.is_reserved = source ? source->is_reserved : change->is_reserved;
        if (!source && !change->is_recorded) stack = NULL;
        if (!change->keeps_source) hs_mappings_cut(mappings, change->source, change->older_serial);
    }
    if (stack) {
        range.site = hs_sites_find(&recorder->sites, stack, hs_thread_record(&change->thread));
        (change->kind == PROTECTS ? hs_mappings_protect : hs_mappings_add)(mappings, range);
        hs_process_want_file();
    } else {
        hs_mappings_cut(mappings, range.extent,
                        change->kind == UNMAPS ? change->older_serial : UINT64_MAX);
    }
    hs_restore_signals(signals);
}

// Without a caller, the extent only leaves the records. The thread's buffer stays closed until its
// next allocation.
static void record(struct change *change, const struct hs_caller *caller) {
    struct hs_guard guard;
    change->serial = __atomic_add_fetch(&latest_serial, 1, __ATOMIC_RELAXED);
    if (!hs_enter(&guard)) {
        if (hs_self.mode & HS_RECORDING && hs_process_is_profiled())
            hs_mappings_miss(&recorder->store);
        return;
    }
    hs_buffer_close(&hs_self.buffer);
    struct hs_stack walked;
    change->stack = caller && walk(caller, &walked) ? &walked : NULL;
    struct hs_python_use python = {0};
    if (change->stack) python = hs_python_stack_begin(caller, &walked);
    struct hs_update update = hs_thread_begin_update(hs_now_ns(), HS_SHORT_TIMEOUT_NS);
    change->thread = hs_thread_name();
    if (update.is_locked)
        apply(change);
    else if (!hs_defer(HS_REQUEST(apply, *change, HS_MAY_DROP, .stack = &change->stack)))
        hs_mappings_miss(&recorder->store);
    change->stack = NULL;
    hs_python_stack_end(python);
    hs_end_update(update);
    if (hs_self.is_leaving) hs_thread_stop();
    hs_leave(guard);
}

// Looks at the records ahead of a change, if they can be had at once: for the state of a move's
// source, which another thread may replace before the change is made, or to spare a walk.
static bool look_ahead(struct change *change) {
    struct hs_guard guard;
    if (!hs_enter_for_integers(&guard)) return true;
    struct hs_update update = hs_begin_update(hs_now_ns(), HS_SHORT_TIMEOUT_NS / 4);
    bool matters = true;
    if (update.is_locked && change->kind == PROTECTS) {
        matters = hs_mappings_differ(mappings, change->extent, change->is_reserved);
    } else if (update.is_locked) {
        const struct hs_mapped_range *source = find_source(change);
        matters = change->is_recorded = source;
        change->is_reserved = source && source->is_reserved;
    }
    hs_end_update(update);
    hs_leave(guard);
    return matters;
}

// A file's mapping is not recorded, but may replace one that was.
static void mapped(const struct hs_caller *caller, void *start, size_t bytes, int protection,
                   int flags) {
    if (start == MAP_FAILED) return;
    struct change change = {
        .kind = MAPS, .extent = pages_of(start, bytes), .is_reserved = protection == PROT_NONE};
    record(&change, flags & MAP_ANONYMOUS ? caller : NULL);
}

static void prepare_to_map(const void *caller, size_t bytes, int flags) {
    if (!(flags & MAP_ANONYMOUS) || flags & MAP_SHARED)
        hs_resident_count_file(bytes);
    else
        hs_python_before_mapping(caller);
}

#define MMAP_HOOK(name)                                                                       \
    HS_EXPORT void *name(void *hint, size_t bytes, int protection, int flags, int descriptor, \
                         off_t offset) {                                                      \
        const void *caller = __builtin_return_address(0);                                     \
        prepare_to_map(caller, bytes, flags);                                                 \
        if (ONLY_FORWARDS && !lists_pages_of(caller))                                         \
            return HS_NEXT(name)(hint, bytes, protection, flags, descriptor, offset);         \
        void *start = HS_NEXT(name)(hint, bytes, protection, flags, descriptor, offset);      \
        if (ONLY_FORWARDS) return list_pages(start, bytes);                                   \
        mapped(&HS_CALLER, start, bytes, protection, flags);                                  \
        return start;                                                                         \
    }

MMAP_HOOK(mmap)
MMAP_HOOK(mmap64)

HS_EXPORT int munmap(void *start, size_t bytes) {
    forget_pages(start, bytes);
    if (ONLY_FORWARDS) return HS_NEXT(munmap)(start, bytes);
    struct change change = {.kind = UNMAPS,
                            .extent = pages_of(start, bytes),
                            .older_serial = HS_LOAD(latest_serial, RELAXED)};
    int result = HS_NEXT(munmap)(start, bytes);
    if (result == 0) record(&change, NULL);
    return result;
}

// As with realloc, the whole of the new size goes to this caller.
HS_EXPORT void *mremap(void *old, size_t old_bytes, size_t bytes, int flags, ...) {
    va_list rest;
    va_start(rest, flags);
    void *target = flags & (MREMAP_FIXED | MREMAP_DONTUNMAP) ? va_arg(rest, void *) : NULL;
    va_end(rest);
    forget_pages(old, old_bytes);
    if (ONLY_FORWARDS) return HS_NEXT(mremap)(old, old_bytes, bytes, flags, target);
    struct change change = {.kind = MOVES,
                            .source = pages_of(old, old_bytes),
                            .keeps_source = flags & MREMAP_DONTUNMAP,
                            .older_serial = HS_LOAD(latest_serial, RELAXED)};
    bool may_be_recorded = look_ahead(&change);
    void *start = HS_NEXT(mremap)(old, old_bytes, bytes, flags, target);
    if (start == MAP_FAILED) return start;
    change.extent = pages_of(start, bytes);
    record(&change, may_be_recorded ? &HS_CALLER : NULL);
    return start;
}

HS_EXPORT int mprotect(void *start, size_t bytes, int protection) {
    if (ONLY_FORWARDS) return HS_NEXT(mprotect)(start, bytes, protection);
    int result = HS_NEXT(mprotect)(start, bytes, protection);
    struct change change = {
        .kind = PROTECTS, .extent = pages_of(start, bytes), .is_reserved = protection == PROT_NONE};
    if (result == 0 && look_ahead(&change)) record(&change, &HS_CALLER);
    return result;
}
