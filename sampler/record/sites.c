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
    sites->records.budget = &sites->budget;
}

static void *reserve(struct hs_sites *sites, enum hs_kind kind, size_t bytes) {
    bool has_room = hs_table_make_room(&sites->records);
    if (has_room && sites->budget.left_bytes >= bytes)
        return hs_store_reserve(sites->store, kind, bytes, false);
    // A table that may double within the budget, and did not, was refused by the kernel.
    if (!has_room &&
        sites->budget.left_bytes > 4 * sizeof(struct hs_slot) * sites->records.entries) {
        sites->store->header->failure_errno = ENOMEM;
        hs_store_notice(sites->store, HS_NOTICE_CANNOT_GROW);
    } else {
        hs_store_notice(sites->store, HS_NOTICE_SIZE_LIMIT);
    }
    return NULL;
}

static hs_ref publish(struct hs_sites *sites, uint64_t key, size_t bytes) {
    hs_budget_take(&sites->budget, bytes);
    hs_ref ref = hs_store_commit(sites->store, bytes);
    if (key) hs_table_put(&sites->records, key, ref);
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
    hs_ref ref = publish(sites, key, bytes);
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
    hs_ref ref = (hs_ref)hs_table_get(&sites->records, key);
    return ref ? ref : add_module(sites, code, key, stack && stack->is_saved);
}

hs_ref hs_sites_module(struct hs_sites *sites, uintptr_t address) {
    struct hs_code code;
    return find_module(sites, NULL, address, &code);
}

// Finds or adds a frame or a site, by its first 16 bytes or fewer. `above` is its frame, or zero.
static hs_ref find_under(struct hs_sites *sites, hs_ref above, const void *start,
                         size_t start_bytes, size_t bytes) {
    hs_ref place = above ? above + (hs_ref)HS_WORDS(struct hs_frame) : 0;
    if (place && hs_store_holds(sites->store, place, start, start_bytes)) return place;
    uint64_t words[2] = {0};
    memcpy(words, start, start_bytes);
    uint64_t key = hs_store_ends_at(sites->store, place) ? 0 : hs_hash(0, words[0], words[1]) | 1;
    hs_ref ref = key ? (hs_ref)hs_table_get(&sites->records, key) : 0;
    if (ref) return ref;
    void *record = reserve(sites, ((const struct hs_record *)start)->kind, bytes);
    if (!record) return 0;
    memcpy(record, start, start_bytes);
    if (bytes == sizeof(struct hs_site) &&
        sites->store->history_bytes < sites->history_budget_bytes)
        sites->store->history_bytes += sizeof(struct hs_history);
    return publish(sites, key, bytes);
}

static hs_ref find_frame(struct hs_sites *sites, hs_ref caller, hs_ref module, uint32_t offset) {
    const struct hs_frame frame = {{HS_KIND_FRAME, HS_WORDS(frame)}, caller, module, offset};
    return find_under(sites, caller, &frame, sizeof frame, sizeof frame);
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
    return publish(sites, frame->function, bytes);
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

static hs_ref find_python_frame(struct hs_sites *sites, hs_ref caller,
                                const struct hs_python_frame *frame) {
    hs_ref function = (hs_ref)hs_table_get(&sites->records, frame->function);
    if (!function) function = add_python_function(sites, frame);
    return function ? find_frame(sites, caller, function, frame->line) : 0;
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
                               uintptr_t address, hs_ref *innermost) {
    if (!segment->module) return true;
    *innermost =
        find_frame(sites, *innermost, segment->module, (uint32_t)(address - segment->module_start));
    return *innermost;
}

static bool find_frames(struct hs_sites *sites, const struct hs_stack *stack, hs_ref *innermost) {
    struct hs_recent *recent = &sites->recent;
    uint32_t i = 0;
    while (i < recent->depth && i < stack->depth && recent->addresses[i] == stack->frames[i]) i++;
    if (i) *innermost = recent->frames[i - 1];
    const struct hs_segment *segment = recent->segments;
    uint32_t python_left = python_frames_after(stack, i);
    for (recent->depth = i; i < stack->depth; i++) {
        uintptr_t address = stack->frames[i];
        if (python_left && hs_is_python_frame(stack, i)) {
            *innermost = find_python_frame(sites, *innermost, &stack->python[--python_left]);
            if (!*innermost) return false;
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

static hs_ref find_site(struct hs_sites *sites, const struct hs_stack *stack, hs_ref thread) {
    hs_ref frame = 0;
    if (!find_frames(sites, stack, &frame)) return 0;
    if (stack->end == HS_STACK_DEEP && stack->depth > sites->store->header->depth)
        sites->store->header->depth = stack->depth; // a thread that runs Python may keep more
    const struct hs_site site = {.record = {HS_KIND_SITE, HS_WORDS(site)},
                                 .frame = frame,
                                 .thread = thread,
                                 .stack_end = (uint16_t)stack->end};
    return find_under(sites, frame, &site, offsetof(struct hs_site, lacks_history), sizeof site);
}

static hs_ref overflow_site(struct hs_sites *sites) {
    if (sites->overflow) return sites->overflow;
    struct hs_site *site = hs_store_reserve(sites->store, HS_KIND_SITE, sizeof *site, true);
    site->stack_end = HS_STACK_OVERFLOW;
    return sites->overflow = hs_store_commit(sites->store, sizeof *site);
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
