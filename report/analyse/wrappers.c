#include "report/analyse/wrappers.h"

#include "report/analyse/python_blame.h"
#include "report/model/short_name.h"

#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>

enum kind { KIND_UNASKED, KIND_CALLER, KIND_UNNAMED, KIND_WRAPPER, KIND_USERS_WRAPPER, KIND_START };

enum { MAX_WRAPPER_HELPERS = 2, MAX_LIBRARY_HELPERS = 8 };

// Patterns for short names, separated by spaces.
static const char *const wrapper_names[] = {
    // C, and the usual checked forms
    "malloc calloc realloc reallocarray *memalign aligned_alloc strdup strndup wcsdup",
    "x[mcz]alloc xrealloc* xn[mr]*alloc x2*realloc xpalloc xstrdup xstrndup xmemdup*",
    "rpl_*alloc* g_*alloc g_*alloc0 g_*alloc_n g_*alloc0_n g_strdup g_strndup g_memdup*",
    // C++ and Rust
    "operator?new* *::operator?new* std::* __gnu_cxx::* __cxa_allocate_exception",
    "alloc::* core::* hashbrown::* __rust_*alloc* __rdl_*alloc* __rg_*alloc* __rustc::*",
    // Well-known programs and libraries
    "z[mc]alloc* zrealloc* ztry*alloc* zstrdup CRYPTO_*alloc av_*alloc av_mallocz Perl_safesys*",
    "PyMem_*[Aa]lloc _PyMem_*[Aa]lloc PyObject_*[a-z]alloc _PyObject_*[a-z]alloc",
    "sqlite3*Malloc sqlite3*MallocZero sqlite3DbMallocRaw* sqlite3*Realloc sqlite3_*alloc",
    "sqlite3_*alloc64 dbMallocRawFinish dbReallocFinish l_alloc luaM_*",
    "Perl_more_sv Perl_more_bodies Perl_savepv* av_*alloc_array av_fast_*alloc* av_buffer_*alloc*",
    "av_strdup x264_malloc ngx_*alloc ngx_palloc_* ngx_pstrdup do_xmalloc xmallocz",
    "_obstack_* call_chunkfun _objalloc_alloc bfd_*alloc bfd_hash_allocate ggc_internal_*alloc",
    // Redis's strings, which like std::string allocate only what their caller asks them to hold
    "_sdsnewlen sdsnew* sdstrynewlen sdsempty sdsdup *sdsMakeRoomFor* sdscat* sdscpy* sdsgrowzero",
    "sdsResize sdsRemoveFreeSpace sdsfromlonglong sdssplit* sdsjoin*",
    // HotSpot, V8 and Node.js
    "os::*alloc os::strdup* AllocateHeap ReallocateHeap ChunkPool::allocate Arena::grow Arena::A*",
    "v8::internal::*AllocWithRetry *ArrayBufferAllocator::*llocate* node::*::AllocFor*",
};

// What lies beyond these is the same for every stack.
static const char *const start_names[] = {"__libc_start_* start_thread std::rt::lang_start*"};

// The standard libraries' sources. Their inlined functions may have no qualified name.
static const char *const wrapper_files[] = {"*/include/c++/* /rustc/*/library/* "
                                            "/usr/src/rustc-*/library/*"};

static bool matches_any(const char *const *lists, size_t count, const char *text) {
    for (size_t i = 0; text && i < count; i++) {
        for (const char *rest = lists[i]; *rest; rest += strspn(rest, " ")) {
            char pattern[64] = "";
            size_t bytes = strcspn(rest, " ");
            memcpy(pattern, rest, bytes < sizeof pattern ? bytes : sizeof pattern - 1);
            if (fnmatch(pattern, text, 0) == 0) return true;
            rest += bytes;
        }
    }
    return false;
}

static bool is_users(const struct string_pool *patterns, const struct frame *frame,
                     const char *name) {
    for (size_t i = 0; patterns && i < patterns->strings.count; i++) {
        const char *pattern = patterns->strings.items[i];
        if (strcmp(pattern, frame->function) == 0 || fnmatch(pattern, frame->function, 0) == 0 ||
            fnmatch(pattern, name, 0) == 0 ||
            (frame->is_python && python_frame_matches(frame, pattern)))
            return true;
    }
    return false;
}

static enum kind classify(const struct wrappers *wrappers, const struct frame *frame) {
    if (!frame->function) return KIND_UNNAMED;
    char *name = short_name(frame->function);
    enum kind kind = KIND_CALLER;
    if (is_users(wrappers->patterns, frame, name))
        kind = KIND_USERS_WRAPPER;
    else if (frame->is_python)
        kind = is_python_machinery(frame) ? KIND_WRAPPER : KIND_CALLER;
    else if (matches_any(start_names, COUNT_OF(start_names), name))
        kind = KIND_START;
    else if (matches_any(wrapper_names, COUNT_OF(wrapper_names), name) ||
             matches_any(wrapper_files, COUNT_OF(wrapper_files), frame->file))
        kind = KIND_WRAPPER;
    free(name);
    return kind;
}

static enum kind kind_of(const struct wrappers *wrappers, uint32_t frame) {
    if (wrappers->kinds[frame] == KIND_UNASKED)
        wrappers->kinds[frame] = (uint8_t)classify(wrappers, &wrappers->model->frames.items[frame]);
    return (enum kind)wrappers->kinds[frame];
}

// What a function that the user named calls is part of it, so it counts anywhere in the stack.
static struct walk past_users_wrappers(const struct wrappers *wrappers, struct walk start) {
    if (!wrappers->patterns || !wrappers->patterns->strings.count) return start;
    for (struct walk walk = start; walk.frame != NONE;) {
        bool is_wrapper = kind_of(wrappers, walk.frame) == KIND_USERS_WRAPPER;
        walk_out(wrappers->model, &walk);
        if (is_wrapper) start = walk;
    }
    return start;
}

// In a stripped file, unnamed frames are the helpers of the named function there that called them,
// if that is a wrapper close by, or any function of a library.
static bool is_passed_over(const struct wrappers *wrappers, struct walk walk) {
    enum kind kind = kind_of(wrappers, walk.frame);
    if (kind != KIND_UNNAMED) return kind == KIND_WRAPPER;
    const struct frame *frames = wrappers->model->frames.items;
    uint32_t module = frames[walk.frame].module;
    for (int helpers = 1; helpers <= MAX_LIBRARY_HELPERS; helpers++) {
        walk_out(wrappers->model, &walk);
        if (walk.frame == NONE || frames[walk.frame].module != module) return false;
        kind = kind_of(wrappers, walk.frame);
        if (kind == KIND_WRAPPER && helpers <= MAX_WRAPPER_HELPERS) return true;
        if (kind != KIND_UNNAMED) return kind == KIND_CALLER && !wrappers->is_program[module];
    }
    return false;
}

// Native code takes the blame only if it runs inside the innermost Python frame.
static struct walk best_in_python(const struct wrappers *wrappers, struct walk walk) {
    const struct model *model = wrappers->model;
    struct walk best = walk;
    uint8_t best_rank = RANK_UNASKED;
    for (bool is_in_python = false; walk.frame != NONE && best_rank < RANK_USERS;
         walk = next_caller(wrappers, walk)) {
        bool is_python = model->frames.items[walk.frame].is_python;
        if (is_in_python && !is_python) continue;
        is_in_python = is_python;
        uint8_t *rank = &wrappers->python_ranks[walk.frame];
        if (*rank == RANK_UNASKED) *rank = (uint8_t)python_rank_of(model, walk.frame);
        if (*rank <= best_rank) continue;
        best = walk;
        best_rank = *rank;
    }
    return best;
}

struct walk blamed_position(const struct wrappers *wrappers, uint32_t node) {
    struct walk innermost = walk_from(wrappers->model, node);
    struct walk walk = past_users_wrappers(wrappers, innermost);
    while (walk.frame != NONE && is_passed_over(wrappers, walk)) walk_out(wrappers->model, &walk);
    if (walk.frame != NONE && wrappers->model->nodes.items[walk.node].has_python)
        return best_in_python(wrappers, walk);
    return walk.frame == NONE || kind_of(wrappers, walk.frame) == KIND_START ? innermost : walk;
}

struct walk next_caller(const struct wrappers *wrappers, struct walk walk) {
    for (walk_out(wrappers->model, &walk); walk.frame != NONE; walk_out(wrappers->model, &walk)) {
        enum kind kind = kind_of(wrappers, walk.frame);
        if (kind == KIND_CALLER || kind == KIND_UNNAMED) return walk;
        if (kind == KIND_START) break;
    }
    return (struct walk){NONE, NONE};
}

struct walk informative_caller(const struct wrappers *wrappers, struct walk walk) {
    const struct frame *frames = wrappers->model->frames.items, *callee = &frames[walk.frame];
    struct walk unnamed = {NONE, NONE};
    while ((walk = next_caller(wrappers, walk)).frame != NONE) {
        const struct frame *frame = &frames[walk.frame];
        bool is_another = frame->function != callee->function || is_anonymous_frame(frame) ||
                          (frame->is_python && frame->file != callee->file);
        if (frame->function && is_another) return walk;
        // A library with no names that calls named code, and has no named caller, only starts it.
        bool tells = !frame->function && (!callee->function || wrappers->is_program[frame->module]);
        if (tells && unnamed.frame == NONE) unnamed = walk;
    }
    return unnamed;
}

bool is_wrapper_frame(const struct wrappers *wrappers, uint32_t frame) {
    return kind_of(wrappers, frame) == KIND_WRAPPER;
}

bool is_start_frame(const struct wrappers *wrappers, uint32_t frame) {
    return kind_of(wrappers, frame) == KIND_START;
}

struct wrappers wrappers_new(const struct model *model, const struct string_pool *patterns) {
    bool *is_program = zeroed(model->modules.count, sizeof *is_program);
    for (size_t i = 0; i < model->processes.count; i++)
        if (model->processes.items[i].program != NONE)
            is_program[model->processes.items[i].program] = true;
    return (struct wrappers){model, patterns, zeroed(model->frames.count, sizeof(uint8_t)),
                             zeroed(model->frames.count, sizeof(uint8_t)), is_program};
}

void wrappers_free(struct wrappers *wrappers) {
    free(wrappers->kinds);
    free(wrappers->python_ranks);
    free(wrappers->is_program);
}
