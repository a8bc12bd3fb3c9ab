#include "sampler/record/sites.h"

#include "sampler/format/options.h"
#include "sampler/proc/self.h"
#include "sampler/record/python_text.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>

void hs_sites_open(struct hs_sites *sites, struct hs_store *store, hs_find_code *find_code,
                   size_t budget_bytes, size_t history_budget_bytes) {
    *sites = (struct hs_sites){.store = store,
                               .find_code = find_code,
                               .budget = {budget_bytes},
                               .history_budget_bytes = history_budget_bytes};
    sites->code.budget = sites->tree.budget = &sites->budget;
}

void hs_sites_release(struct hs_sites *sites) {
    hs_table_release(&sites->code);
    hs_index_release(&sites->tree);
}

static bool is_exact(const struct hs_sites *sites) {
    return HS_LOAD(sites->store->header->interval_setting, RELAXED) == HS_INTERVAL_EXACT;
}

static bool borrow(struct hs_sites *sites) {
    if (sites->has_borrowed || !is_exact(sites)) return false;
    sites->has_borrowed = true;
    for (int i = 0; i < HS_LENDERS; i++) {
        size_t bytes = sites->lenders[i]->left_bytes / HS_KEPT_ONE_IN * (HS_KEPT_ONE_IN - 1);
        hs_budget_take(sites->lenders[i], bytes);
        sites->budget.left_bytes += bytes;
    }
    return true;
}

static bool is_code(enum hs_kind kind) {
    return kind == HS_KIND_MODULE || kind == HS_KIND_PYTHON_FUNCTION;
}

static bool make_slot(struct hs_sites *sites, enum hs_kind kind) {
    return is_code(kind) ? hs_table_make_room(&sites->code) : hs_index_make_room(&sites->tree);
}

static bool make_room(struct hs_sites *sites, enum hs_kind kind, size_t bytes) {
    return make_slot(sites, kind) && sites->budget.left_bytes >= bytes;
}

HS_COLD static bool borrow_or_tell(struct hs_sites *sites, enum hs_kind kind, size_t bytes) {
    if (borrow(sites) && make_room(sites, kind, bytes)) return true;
    size_t slots_bytes = is_code(kind) ? sizeof(struct hs_slot) * sites->code.entries
                                       : sizeof(struct hs_index_slot) * sites->tree.entries;
    // A table that may double within the budget, and did not, was refused by the kernel.
    if (sites->budget.left_bytes > 4 * slots_bytes + bytes && !make_slot(sites, kind)) {
        sites->store->header->failure_errno = ENOMEM;
        hs_store_notice(sites->store, HS_NOTICE_CANNOT_GROW);
    } else {
        hs_store_notice(sites->store, HS_NOTICE_SIZE_LIMIT);
    }
    return false;
}

static void *reserve(struct hs_sites *sites, enum hs_kind kind, size_t bytes) {
    if (!make_room(sites, kind, bytes) && !borrow_or_tell(sites, kind, bytes)) return NULL;
    return hs_store_reserve(sites->store, kind, bytes, false);
}

static hs_ref publish(struct hs_sites *sites, size_t bytes) {
    hs_budget_take(&sites->budget, bytes);
    return hs_store_commit(sites->store, bytes);
}

static hs_ref publish_code(struct hs_sites *sites, uint64_t key, size_t bytes) {
    hs_ref ref = publish(sites, bytes);
    hs_table_put(&sites->code, key, ref);
    return ref;
}

// Found once, so that a forked child knows it even in a jail.
static const char *program_path(uintptr_t address) {
    static char path[HS_PATH_BYTES];
    if (path[0]) return path;
    struct hs_line line = HS_LINE(path);
    if (!hs_proc_mapped_path(address, &line))
        hs_line_add_absolute(&line, (const char *)hs_auxiliary(AT_EXECFN));
    return path;
}

// The executable has no name in the loader's list, and the vDSO has no file.
static struct hs_line path_of(const struct hs_code *code, bool is_saved) {
    static char path[HS_PATH_BYTES];
    struct hs_line line = HS_LINE(path);
    if (!code->path) return line;
    if (!code->path[0])
        hs_line_add(&line, program_path(code->start));
    else if (code->path[0] == '/' || code->start == hs_auxiliary(AT_SYSINFO_EHDR))
        hs_line_add(&line, code->path);
    else if (is_saved || !hs_proc_mapped_path(code->start, &line))
        hs_line_add_absolute(&line, code->path);
    return line;
}

static hs_ref add_module(struct hs_sites *sites, const struct hs_code *code, uint64_t key,
                         bool is_saved) {
    struct hs_line path = path_of(code, is_saved);
    size_t bytes = offsetof(struct hs_module, path) + path.bytes + 1;
    struct hs_module *module = reserve(sites, HS_KIND_MODULE, bytes);
    if (!module) return 0;
    module->generation = code->generation;
    module->start = code->start;
    module->end = code->end;
    module->bias = code->bias;
    memcpy(module->path, path.text, path.bytes);
    module->build_id_bytes = (uint32_t)code->build_id_bytes;
    if (code->build_id_bytes) memcpy(module->build_id, code->build_id, code->build_id_bytes);
    hs_ref ref = publish_code(sites, key, bytes);
    if (!code->build_id_bytes && path.bytes && sites->unexamined_count < HS_MOST_UNEXAMINED) {
        sites->unexamined[sites->unexamined_count] = ref;
        HS_STORE(sites->unexamined_count, sites->unexamined_count + 1, RELEASE);
        hs_store_request_maintenance(sites->store);
    }
    return ref;
}

// The file's lock keeps the records in place, and these two words are no one else's to write.
void hs_sites_examine_modules(struct hs_sites *sites, uint64_t *timeout_ns) {
    static char path[HS_PATH_BYTES];
    struct hs_store *store = sites->store;
    while (HS_LOAD(sites->unexamined_count, RELAXED) && hs_lock(&store->lock, timeout_ns)) {
        HS_STORE(sites->unexamined_count, sites->unexamined_count - 1, RELAXED);
        struct hs_module *module = hs_store_at(store, sites->unexamined[sites->unexamined_count]);
        struct hs_line line = HS_LINE(path);
        size_t most_bytes = (size_t)(store->records + store->used_bytes - module->path);
        hs_line_add_bytes(&line, module->path, strnlen(module->path, most_bytes));
        hs_unlock(&store->lock);
        struct stat status = {0};
        if (HS_SYSCALL(newfstatat, AT_FDCWD, path, &status, 0) != 0) continue;
        module->file_mtime_ns =
            (uint64_t)status.st_mtim.tv_sec * HS_SECOND_NS + (uint64_t)status.st_mtim.tv_nsec;
        HS_STORE(module->file_bytes, (uint64_t)status.st_size, RELEASE);
    }
}

static bool find_code(const struct hs_sites *sites, const struct hs_stack *stack, uintptr_t address,
                      struct hs_code *code) {
    if (!stack || !stack->is_saved) return sites->find_code(address, code);
    const struct hs_code *saved = hs_saved_code_at(stack, address);
    if (saved) *code = *saved;
    return saved;
}

// Fills in `code` and returns its record. Code in no file is known by its 4 GiB of address space.
__attribute__((noinline)) static hs_ref find_module(struct hs_sites *sites,
                                                    const struct hs_stack *stack, uintptr_t address,
                                                    struct hs_code *code) {
    if (!find_code(sites, stack, address, code)) {
        uintptr_t start = address & ~(uintptr_t)UINT32_MAX;
        *code = (struct hs_code){.start = start, .end = start + UINT32_MAX};
    }
    if (code->is_profiler) return 0;
    // Without a build id, a file that is loaded again may have changed.
    uint64_t key =
        hs_hash(HS_KIND_MODULE, code->start, code->build_id_bytes ? 0 : code->generation);
    key = hs_hash_bytes(key, code->build_id, code->build_id_bytes);
    key = (code->path ? hs_hash_bytes(key, code->path, strlen(code->path)) : key) | 1;
    hs_ref ref = (hs_ref)hs_table_get(&sites->code, key);
    return ref ? ref : add_module(sites, code, key, stack && stack->is_saved);
}

hs_ref hs_sites_module(struct hs_sites *sites, uintptr_t address) {
    struct hs_code code;
    return find_module(sites, NULL, address, &code);
}

static hs_ref add_to_tree(struct hs_sites *sites, const void *start, size_t start_bytes) {
    const struct hs_record *wanted = start;
    size_t bytes = (size_t)wanted->words * HS_WORD_BYTES;
    void *record = reserve(sites, wanted->kind, bytes);
    if (!record) return 0;
    memcpy(record, start, start_bytes);
    if (bytes > sizeof(struct hs_frame) &&
        sites->store->history_bytes < sites->history_budget_bytes)
        sites->store->history_bytes += sizeof(struct hs_history);
    return publish(sites, bytes);
}

// Finds or adds a frame or a site, by its first 16 bytes or fewer. Its frame ends at `place`.
static hs_ref find_under(struct hs_sites *sites, hs_ref place, const void *start, size_t bytes) {
    if (place && hs_store_holds(sites->store, place, start, bytes)) return place;
    if (hs_store_ends_at(sites->store, place)) return add_to_tree(sites, start, bytes);
    uint64_t words[2] = {0};
    memcpy(words, start, bytes);
    uint32_t hash = (uint32_t)hs_hash(0, words[0], words[1]);
    hs_ref ref = hs_index_find(&sites->tree, sites->store, hash, start, bytes);
    if (ref) return ref;
    ref = add_to_tree(sites, start, bytes);
    if (ref) hs_index_add(&sites->tree, hash, ref);
    return ref;
}

// Goes from a frame to one that it called. Returns false if that finds no room.
static bool enter_frame(struct hs_sites *sites, struct hs_branch *at, hs_ref module,
                        uint32_t offset) {
    const struct hs_callee callee = {{HS_KIND_CALLEE, HS_WORDS(callee)}, offset};
    const struct hs_frame frame = {{HS_KIND_FRAME, HS_WORDS(frame)}, at->frame, module, offset};
    hs_ref ref, words = HS_WORDS(callee);
    bool may_be_short = sites->has_been_exact && module == at->module;
    if (may_be_short && hs_store_holds(sites->store, at->end, &callee, sizeof callee)) {
        ref = at->end;
    } else if (may_be_short && hs_store_ends_at(sites->store, at->end)) {
        ref = add_to_tree(sites, &callee, sizeof callee);
    } else {
        ref = find_under(sites, at->end, &frame, sizeof frame);
        words = HS_WORDS(frame);
    }
    *at = (struct hs_branch){ref, ref + words, module};
    return ref;
}

HS_COLD static hs_ref add_python_function(struct hs_sites *sites,
                                          const struct hs_python_frame *frame) {
    size_t name_bytes = hs_python_text_encode(frame->name, NULL),
           bytes = offsetof(struct hs_python_function, text) + name_bytes +
                   hs_python_text_encode(frame->file, NULL);
    struct hs_python_function *function = reserve(sites, HS_KIND_PYTHON_FUNCTION, bytes);
    if (!function) return 0;
    function->name_bytes = (uint32_t)name_bytes - 1;
    hs_python_text_encode(frame->name, function->text);
    hs_python_text_encode(frame->file, function->text + name_bytes);
    __atomic_fetch_or(&sites->store->header->flags, HS_FLAG_PYTHON, __ATOMIC_RELAXED);
    return publish_code(sites, frame->function, bytes);
}

// UTF-8 takes at most twice the bytes that Python does.
void hs_sites_expect(struct hs_sites *sites, const struct hs_stack *stack) {
    size_t bytes = stack->depth * sizeof(struct hs_frame),
           known_bytes = HS_LOAD(sites->store->python_bytes, RELAXED);
    for (uint32_t i = 0; i < stack->python_count; i++)
        bytes += sizeof(struct hs_python_function) + 2 * HS_WORD_BYTES +
                 2 * (hs_python_text_bytes(stack->python[i].name) +
                      hs_python_text_bytes(stack->python[i].file));
    while (bytes > known_bytes)
        if (__atomic_compare_exchange_n(&sites->store->python_bytes, &known_bytes, bytes, false,
                                        __ATOMIC_SEQ_CST, __ATOMIC_RELAXED))
            hs_store_request_maintenance(sites->store);
}

static bool enter_python_frame(struct hs_sites *sites, struct hs_branch *at,
                               const struct hs_python_frame *frame) {
    hs_ref function = (hs_ref)hs_table_get(&sites->code, frame->function);
    if (!function) function = add_python_function(sites, frame);
    return function && enter_frame(sites, at, function, frame->line);
}

// How many of the stack's Python frames lie inside its first `depth` frames.
static uint32_t python_frames_after(const struct hs_stack *stack, uint32_t depth) {
    uint32_t count = 0;
    for (uint32_t i = depth; stack->python_count && i < stack->depth; i++)
        count += hs_is_python_frame(stack, i);
    return count;
}

// NULL if its module finds no room.
static const struct hs_segment *find_segment(struct hs_sites *sites, const struct hs_stack *stack,
                                             uintptr_t address) {
    struct hs_recent *recent = &sites->recent;
    for (const struct hs_segment *known = recent->segments;
         known < recent->segments + HS_RECENT_SEGMENTS; known++)
        if (address - known->start < known->bytes) return known;
    struct hs_code code;
    hs_ref module = find_module(sites, stack, address, &code);
    if (!module && !code.is_profiler) return NULL;
    struct hs_segment *segment = &recent->segments[recent->next_segment++ % HS_RECENT_SEGMENTS];
    *segment = (struct hs_segment){code.segment_start, code.segment_bytes, code.start, module};
    return segment;
}

// The profiler's own frames are left out.
static bool enter_native_frame(struct hs_sites *sites, const struct hs_segment *segment,
                               uintptr_t address, struct hs_branch *at) {
    return !segment->module ||
           enter_frame(sites, at, segment->module, (uint32_t)(address - segment->module_start));
}

static bool find_frames(struct hs_sites *sites, const struct hs_stack *stack,
                        struct hs_branch *innermost) {
    struct hs_recent *recent = &sites->recent;
    uint32_t i = 0;
    while (i < recent->depth && i < stack->depth && recent->addresses[i] == stack->frames[i]) i++;
    if (i) *innermost = recent->frames[i - 1];
    const struct hs_segment *segment = recent->segments;
    uint32_t python_left = python_frames_after(stack, i);
    for (recent->depth = i; i < stack->depth; i++) {
        uintptr_t address = stack->frames[i];
        if (python_left && hs_is_python_frame(stack, i)) {
            if (!enter_python_frame(sites, innermost, &stack->python[--python_left])) return false;
        } else {
            if (address - segment->start >= segment->bytes)
                segment = find_segment(sites, stack, address);
            if (!segment || !enter_native_frame(sites, segment, address, innermost)) return false;
        }
        if (i >= HS_RECENT_FRAMES) continue;
        recent->addresses[i] = address;
        recent->frames[recent->depth++] = *innermost;
    }
    return true;
}

// The two kinds begin alike.
static hs_ref find_site_at(struct hs_sites *sites, struct hs_branch at, hs_ref thread,
                           uint16_t stack_end, bool wants_exact) {
    const struct {
        struct hs_record record;
        hs_ref frame, thread;
        uint16_t stack_end;
    } exact = {{HS_KIND_EXACT_SITE, HS_WORDS(struct hs_exact_site)}, at.frame, thread, stack_end},
      full = {{HS_KIND_SITE, HS_WORDS(struct hs_site)}, at.frame, thread, stack_end};
    const size_t bytes = offsetof(struct hs_site, lacks_history);
    return wants_exact ? find_under(sites, at.end, &exact, bytes)
                       : find_under(sites, at.end, &full, bytes);
}

static hs_ref find_site(struct hs_sites *sites, const struct hs_stack *stack, hs_ref thread) {
    bool wants_exact = is_exact(sites);
    sites->has_been_exact |= wants_exact;
    struct hs_branch innermost = {0};
    if (!find_frames(sites, stack, &innermost)) return 0;
    if (stack->end == HS_STACK_DEEP && stack->depth > sites->store->header->depth)
        sites->store->header->depth = stack->depth; // a thread that runs Python may keep more
    return find_site_at(sites, innermost, thread, (uint16_t)stack->end, wants_exact);
}

static hs_ref overflow_site(struct hs_sites *sites) {
    if (sites->overflow) return sites->overflow;
    struct hs_site *site = hs_store_reserve(sites->store, HS_KIND_SITE, sizeof *site, true);
    site->stack_end = HS_STACK_OVERFLOW;
    return sites->overflow = hs_store_commit(sites->store, sizeof *site);
}

// What it reads from the record is only copied, or compared with.
HS_COLD hs_ref hs_sites_find_sampled(struct hs_sites *sites, const struct hs_exact_site *exact) {
    const struct hs_record callee = {HS_KIND_CALLEE, HS_WORDS(struct hs_callee)};
    struct hs_branch at = {.frame = exact->frame};
    bool is_callee = hs_store_holds(sites->store, at.frame, &callee, sizeof callee);
    if (at.frame)
        at.end = at.frame + (is_callee ? callee.words : (hs_ref)HS_WORDS(struct hs_frame));
    hs_ref ref = find_site_at(sites, at, exact->thread, exact->stack_end, false);
    return ref ? ref : overflow_site(sites);
}

HS_FLAT __attribute__((noinline)) hs_ref
hs_sites_find(struct hs_sites *sites, const struct hs_stack *stack, hs_ref thread) {
    if ((int32_t)(stack->generation - sites->generation) > 0) {
        sites->generation = stack->generation;
        sites->recent = (struct hs_recent){0};
    }
    // What is recent holds for the latest generation alone, and a deferred stack may be older.
    bool is_old = stack->generation != sites->generation;
    if (is_old) sites->recent = (struct hs_recent){0};
    hs_ref ref = stack->end == HS_STACK_OVERFLOW ? 0 : find_site(sites, stack, thread);
    if (is_old) sites->recent = (struct hs_recent){0};
    return ref ? ref : overflow_site(sites);
}
