#include "preload/hooks/python_binding.h"

#include "preload/hooks/python.h"
#include "preload/runtime/environment.h"
#include "preload/runtime/guard.h"
#include "preload/runtime/lookup.h"
#include "preload/runtime/startup.h"
#include "unwind/python/interpreter.h"

#include <dlfcn.h>

typedef struct hs_python_allocator allocator;

enum { RAW_DOMAIN, LONGEST_CHAIN = 4 }; // Python numbers our domains from the one after

enum { EARLY_CHECKS = 1000 };

// All but the first two belong to the thread that has set `is_busy`.
static struct {
    bool is_busy;
    uint32_t early_checks;
    const struct hs_python *interpreter;
    uintptr_t start, end; // of the interpreter's variables
    void *(*raw_malloc)(void *, size_t);
    allocator *tops[HS_PYTHON_DOMAINS]; // NULL if there is nothing to watch
    void *seen[HS_PYTHON_DOMAINS];      // the malloc at the bottom of each, at the last look
    allocator pools[HS_PYTHON_DOMAINS]; // what the hooks forward to
    bool has_chosen;
    bool was_unbound; // before the last binding
} python;

static bool is_variable(const void *address) {
    return (uintptr_t)address >= python.start &&
           (uintptr_t)address + 8 + sizeof(allocator) <= python.end;
}

// The debug hooks keep a letter for the domain, and after it what they wrap.
static bool is_debug_letter(uintptr_t word) {
    return word == 'r' || word == 'm' || word == 'o';
}

// NULL if the chain passes through an allocator that is not Python's own.
static allocator *bottom_of(allocator *link) {
    for (int i = 0; i < LONGEST_CHAIN; i++) {
        uintptr_t *context = HS_LOAD(link->context, RELAXED);
        if (!context) return link;
        if (!is_variable(context)) break;
        link = (allocator *)(context + is_debug_letter(*context));
    }
    return NULL;
}

static bool holds(const struct hs_python *interpreter, uintptr_t code) {
    return code - interpreter->code.start < interpreter->code.bytes;
}

static bool is_pythons(const void *function) {
    return holds(python.interpreter, (uintptr_t)function);
}

// The first variable from `word` on with this value, other than one of the debug hooks'.
static allocator *find_variable(uintptr_t *word, const allocator *value, const allocator *taken) {
    for (; is_variable(word); word++)
        if (HS_UNLIKELY(word[1] == (uintptr_t)value->malloc) &&
            !memcmp(word, value, sizeof *value) && !is_debug_letter(word[-1]) &&
            (allocator *)word != taken)
            return (allocator *)word;
    return NULL;
}

static void find_variables(const void *runtime) {
    struct hs_image image;
    const ElfW(Phdr) *segment = runtime && hs_image_at((uintptr_t)runtime, &image)
                                    ? hs_image_segment_at(&image, (uintptr_t)runtime)
                                    : NULL;
    python.end = 0;
    if (!segment) return;
    const ElfW(Phdr) *constant = hs_image_segment(&image, PT_GNU_RELRO);
    uintptr_t start =
        HS_MAX(segment->p_vaddr, constant ? constant->p_vaddr + constant->p_memsz : 0);
    python.start = (python.interpreter->map->l_addr + start + 15) & -(uintptr_t)8;
    python.end = python.interpreter->map->l_addr + segment->p_vaddr + segment->p_memsz;
}

// From 3.12 they lie in order near the start of _PyRuntime. Before, either may stand for the other.
static bool find_tops(void) {
    const struct hs_python *interpreter = python.interpreter;
    void (*get)(int, allocator *) = hs_python_symbol(interpreter, "PyMem_GetAllocator");
    uintptr_t *runtime = hs_python_symbol(interpreter, "_PyRuntime");
    find_variables(runtime);
    if (!get || !python.end) return false;
    allocator raw, values[HS_PYTHON_DOMAINS], *tops[HS_PYTHON_DOMAINS] = {NULL};
    get(RAW_DOMAIN, &raw);
    const allocator *raw_bottom = bottom_of(&raw);
    python.raw_malloc = raw_bottom ? raw_bottom->malloc : NULL;
    for (int i = 0; i < HS_PYTHON_DOMAINS; i++) {
        get(RAW_DOMAIN + 1 + i, &values[i]);
        const allocator *bottom = bottom_of(&values[i]);
        if (!bottom) return false;
        if (bottom->malloc == python.raw_malloc) return true;
        tops[i] =
            find_variable(interpreter->layout->minor >= 12 ? runtime : (uintptr_t *)python.start,
                          &values[i], tops[0]);
        if (!tops[i]) return false;
    }
    memcpy(python.tops, tops, sizeof tops);
    return true;
}

#define SWAP(member)                                                                       \
    __atomic_compare_exchange_n(&place->member, &(__typeof__(place->member)){old->member}, \
                                new->member, false, __ATOMIC_SEQ_CST, __ATOMIC_RELAXED)

// In this order, no block is sampled while its free would pass us by.
static void replace(allocator *place, const allocator *old, const allocator *new) {
    SWAP(free);
    SWAP(realloc);
    SWAP(calloc);
    SWAP(malloc);
}

// Python chooses its pools before it is initialized. What looks like a later choice may be another
// thread's half-written change.
static bool choose_pools(const allocator found[HS_PYTHON_DOMAINS]) {
    if (memcmp(found, python.pools, sizeof python.pools) != 0) {
        if (!is_pythons(found[0].malloc) || !is_pythons(found[1].malloc) ||
            (python.has_chosen && python.interpreter->is_initialized()))
            return false;
        memcpy(python.pools, found, sizeof python.pools);
    }
    hs_python_forward_to(python.pools);
    return python.has_chosen = true;
}

// False if some objects may go unseen.
static bool bind_bottoms(void) {
    allocator *bottoms[HS_PYTHON_DOMAINS], found[HS_PYTHON_DOMAINS];
    for (int i = 0; i < HS_PYTHON_DOMAINS; i++) {
        if (!(bottoms[i] = bottom_of(python.tops[i]))) return false;
        found[i] = *bottoms[i];
        if (found[i].malloc == hs_python_hooks[0].malloc ||
            found[i].malloc == hs_python_hooks[1].malloc)
            found[i] = python.pools[i];
    }
    bool uses_malloc = found[0].malloc == python.raw_malloc || found[1].malloc == python.raw_malloc;
    if (!uses_malloc && !choose_pools(found)) return false;
    for (int i = 0; !uses_malloc && i < HS_PYTHON_DOMAINS; i++) {
        python.was_unbound |= bottoms[i]->malloc == python.pools[i].malloc;
        replace(bottoms[i], &python.pools[i], &hs_python_hooks[i]);
    }
    hs_process.samples_python_pools = !uses_malloc;
    return true;
}

static void *bottom_malloc(int domain) {
    const allocator *bottom = bottom_of(python.tops[domain]);
    return bottom ? HS_LOAD(bottom->malloc, RELAXED) : NULL;
}

static bool has_changed(void) {
    for (int i = 0; python.tops[0] && i < HS_PYTHON_DOMAINS; i++)
        if (bottom_malloc(i) != python.seen[i]) return true;
    return false;
}

// A free-threaded build, known by its shared reference counts, cannot be made to use malloc.
static uint32_t notice_if_unbound(bool is_free_threaded) {
    const char *choice = hs_environment_get("PYTHONMALLOC");
    if (is_free_threaded) return HS_NOTICE_PYTHON_HEAP;
    return choice && !strncmp(choice, "malloc", strlen("malloc")) ? 0 : HS_NOTICE_PYTHON_POOLS;
}

static void rebind(const struct hs_python *interpreter) {
    bool sees_all = true;
    python.was_unbound = false;
    if (python.interpreter != interpreter) {
        python.interpreter = interpreter;
        python.tops[0] = NULL;
        python.has_chosen = false;
        if (interpreter->layout)
            sees_all = find_tops();
        else
            hs_process.blind_spots |=
                notice_if_unbound(hs_python_symbol(interpreter, "_Py_DecRefShared"));
    }
    if (python.tops[0]) {
        sees_all = bind_bottoms();
        for (int i = 0; i < HS_PYTHON_DOMAINS; i++) python.seen[i] = bottom_malloc(i);
    }
    if (!sees_all) hs_process.blind_spots |= HS_NOTICE_PYTHON_ALLOCATOR;
}

static void notice_if_late(void) {
    if (python.was_unbound && python.interpreter->is_initialized())
        hs_process.blind_spots |= HS_NOTICE_PYTHON_LATE;
}

static bool claim(void) {
    return !__atomic_exchange_n(&python.is_busy, true, __ATOMIC_ACQUIRE);
}

static void let_go(void) {
    HS_STORE(python.is_busy, false, RELEASE);
}

// After a reset, a free-threaded Python may call malloc too little to reach a safepoint of the
// usual length. The count is for a host that never initializes it.
static void watch_start(void) {
    bool is_starting = python.tops[0] && !python.interpreter->is_initialized();
    HS_STORE(python.early_checks, is_starting ? EARLY_CHECKS : 0, RELAXED);
}

// Only a caller in the interpreter keeps that from being unloaded.
static bool check(uintptr_t caller) {
    const struct hs_python *interpreter = hs_python_current();
    if (!interpreter) return false;
    if (holds(interpreter, caller) && claim()) {
        bool is_due =
            hs_process.check_python && (interpreter != python.interpreter || has_changed());
        if (is_due) rebind(interpreter);
        if (is_due) notice_if_late();
        if (interpreter == python.interpreter) watch_start();
        let_go();
        if (is_due)
            hs_submit((struct hs_request){.change = hs_record_blind_spots, .data = &hs_process});
    }
    uint32_t left = HS_LOAD(python.early_checks, RELAXED);
    if (left) HS_STORE(python.early_checks, left - 1, RELAXED);
    return left;
}

static const struct hs_python *interpreter_at(const void *code) {
    const struct hs_python *interpreter = hs_python_current();
    return interpreter && holds(interpreter, (uintptr_t)code) ? interpreter : NULL;
}

// An allocator may call this before the profile has begun, and it is no place to begin it.
void hs_python_before_mapping(const void *caller) {
    struct hs_guard guard;
    struct hs_image image;
    if (!HS_LOAD(hs_process.check_python, RELAXED) || !hs_process_is_current() ||
        !hs_enter_for_integers(&guard))
        return;
    if (!hs_python_current() && hs_image_at((uintptr_t)caller, &image)) hs_python_consider(&image);
    if (interpreter_at(caller)) {
        hs_allow_rounding(&guard);
        if (check((uintptr_t)caller)) hs_buffer_close(&hs_self.buffer);
    }
    hs_leave(guard);
}

void hs_python_bind(void) {
    hs_python_search();
    const struct hs_python *interpreter = hs_python_current();
    if (interpreter && claim()) {
        python.interpreter = NULL;
        rebind(interpreter);
        if (!HS_ATTACHES) notice_if_late();
        watch_start();
        let_go();
    } else if (!interpreter && hs_look_up_unlikely(RTLD_DEFAULT, "PyObject_Malloc")) {
        hs_process.blind_spots |=
            notice_if_unbound(hs_look_up_unlikely(RTLD_DEFAULT, "_Py_DecRefShared"));
    }
    if (hs_process.settings.python) HS_STORE(hs_process.check_python, check, RELAXED);
}

void hs_python_unbind(void) {
    HS_STORE(hs_process.check_python, NULL, SEQ_CST);
    hs_process.samples_python_pools = false;
    hs_python_search();
    if (!claim()) return;
    bool is_loaded = python.tops[0] && hs_python_current() == python.interpreter;
    for (int i = 0; is_loaded && i < HS_PYTHON_DOMAINS; i++) {
        allocator *bottom = bottom_of(python.tops[i]);
        if (bottom) replace(bottom, &hs_python_hooks[i], &python.pools[i]);
    }
    let_go();
}
