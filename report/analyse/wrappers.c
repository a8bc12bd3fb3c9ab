#include "report/analyse/wrappers.h"

#include "report/analyse/python_blame.h"
#include "report/base/error.h"
#include "report/base/text.h"
#include "report/model/jit.h"
#include "report/model/labels.h"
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
    // C++, and Rust's entries
    "operator?new* *::operator?new* std::* __gnu_cxx::* __cxa_allocate_exception",
    "__rust_*alloc* __rdl_*alloc* __rg_*alloc* __rustc::*",
    // Well-known programs and libraries
    "z[mc]alloc* zrealloc* ztry*alloc* zstrdup CRYPTO_*alloc av_*alloc av_mallocz Perl_safesys*",
    "PyMem_*[Aa]lloc _PyMem_*[Aa]lloc PyObject_*[a-z]alloc _PyObject_*[a-z]alloc",
    "sqlite3*Malloc sqlite3*MallocZero sqlite3DbMallocRaw* sqlite3*Realloc sqlite3_*alloc",
    "sqlite3_*alloc64 dbMallocRawFinish dbReallocFinish l_alloc luaM_*",
    "Perl_more_sv Perl_more_bodies Perl_savepv* av_*alloc_array av_fast_*alloc* av_buffer_*alloc*",
    "av_strdup x264_malloc ngx_*alloc ngx_palloc_* ngx_pstrdup do_xmalloc xmallocz",
    "_obstack_* call_chunkfun _objalloc_alloc bfd_*alloc bfd_hash_allocate ggc_internal_*alloc",
    "ngx_create_pool ngx_pmemalign",
    // PostgreSQL's memory contexts
    "palloc palloc0 palloc_extended repalloc* pstrdup pnstrdup MemoryContextAlloc*",
    "MemoryContextStrdup AllocSetAlloc* AllocSetRealloc AllocSetContextCreate*",
    // Arrow's pools and buffers
    "AllocateAligned ReallocateAligned arrow::*::*llocateAligned arrow::*MemoryPool*::*llocate",
    "arrow::PoolBuffer::* arrow::Allocate*Buffer",
    // Redis's strings, which like std::string allocate only what their caller asks them to hold
    "_sdsnewlen sdsnew* sdstrynewlen sdsempty sdsdup *sdsMakeRoomFor* sdscat* sdscpy* sdsgrowzero",
    "sdsResize sdsRemoveFreeSpace sdsfromlonglong sdssplit* sdsjoin*",
    // HotSpot, V8 and Node.js
    "os::*alloc os::strdup* AllocateHeap ReallocateHeap ChunkPool::allocate Arena::grow Arena::A*",
    "v8::internal::*AllocWithRetry *ArrayBufferAllocator::*llocate* node::*::AllocFor*",
};

// In C++, anyone may have such a namespace.
static const char *const rust_names[] = {"alloc::* core::* hashbrown::*"};

// What lies beyond these is the same for every stack.
static const char *const start_names[] = {"__libc_start_* start_thread std::rt::lang_start*"};

// The standard libraries' sources. Their inlined functions may have no qualified name.
static const char *const wrapper_files[] = {
    "*/include/c++/* /rustc/*/library/* /usr/src/rustc-*/library/* /rust/deps/*",
    "*library/alloc/src/*.rs *library/core/src/*.rs *library/std/src/*.rs */hashbrown*/src/*.rs",
};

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

// Only a pattern that looks like an address sees one, or `app*` would match all of app+0x....
static bool is_named_by(const char *pattern, const struct frame *frame, const char *name) {
    if (!frame->function)
        return (strchr(pattern, '+') || starts_with(pattern, "0x")) &&
               (strcmp(pattern, name) == 0 || fnmatch(pattern, name, 0) == 0);
    return strcmp(pattern, frame->function) == 0 || strcmp(pattern, name) == 0 ||
           fnmatch(pattern, frame->function, 0) == 0 || fnmatch(pattern, name, 0) == 0 ||
           (frame->is_python && python_frame_matches(frame, pattern));
}

static bool is_users(const struct string_pool *patterns, const struct frame *frame,
                     const char *name) {
    for (size_t i = 0; patterns && i < patterns->strings.count; i++)
        if (is_named_by(patterns->strings.items[i], frame, name)) return true;
    return false;
}

static char *name_of(const struct model *model, const struct frame *frame) {
    return frame->function ? short_name(frame->function) : frame_label(model, frame);
}

// Rust's older symbols differ from C++'s only in ending with a hash.
static bool is_rust(const struct frame *frame) {
    return (frame->file && fnmatch("*.rs", frame->file, 0) == 0) ||
           (frame->symbol && (starts_with(frame->symbol, "_R") ||
                              fnmatch("_ZN*17h????????????????E*", frame->symbol, 0) == 0));
}

static bool is_known_wrapper(const struct frame *frame, const char *name) {
    if (matches_any(wrapper_files, COUNT_OF(wrapper_files), frame->file)) return true;
    if (!is_rust(frame)) return matches_any(wrapper_names, COUNT_OF(wrapper_names), name);
    if (strstr(frame->function, "::GlobalAlloc>::")) return true;
    // Outside the library's sources, this is the user's `impl` for one of its types.
    if (frame->file && frame->function[0] == '<') return false;
    return matches_any(rust_names, COUNT_OF(rust_names), name) ||
           matches_any(wrapper_names, COUNT_OF(wrapper_names), name);
}

static enum kind classify(const struct wrappers *wrappers, const struct frame *frame) {
    char *name = name_of(wrappers->model, frame);
    enum kind kind = KIND_CALLER;
    if (is_users(wrappers->patterns, frame, name))
        kind = KIND_USERS_WRAPPER;
    else if (frame->is_python)
        kind = is_python_machinery(frame) ? KIND_WRAPPER : KIND_CALLER;
    else if (!frame->function)
        kind = frame->is_pool ? KIND_WRAPPER : KIND_UNNAMED;
    else if (matches_any(start_names, COUNT_OF(start_names), name))
        kind = KIND_START;
    else if (frame->is_pool || is_known_wrapper(frame, name))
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
    walk = past_jit_runtime(wrappers->model, walk);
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
        if (frame == callee && !frame->function) continue;
        if (!frame->function) {
            if (unnamed.frame == NONE) unnamed = walk;
            if (!callee->function || wrappers->is_program[frame->module]) return unnamed;
        } else if (unnamed.frame != NONE) {
            return unnamed;
        } else if (frame->function != callee->function || is_anonymous_frame(frame) ||
                   (frame->is_python && frame->file != callee->file)) {
            return walk;
        }
    }
    // A library with no names that calls named code, and has no other caller, only starts it.
    return walk;
}

void warn_of_unused_patterns(const struct model *models, size_t count,
                             const struct string_pool *patterns) {
    for (size_t i = 0; i < patterns->strings.count; i++) {
        const char *pattern = patterns->strings.items[i];
        bool is_used = false;
        for (const struct model *model = models; model < models + count; model++) {
            for (size_t j = 0; !is_used && j < model->frames.count; j++) {
                char *name = name_of(model, &model->frames.items[j]);
                is_used = is_named_by(pattern, &model->frames.items[j], name);
                free(name);
            }
        }
        if (!is_used)
            complain("--alloc-fn %s matches no frame, so it changes nothing. Write a name or an "
                     "address as the report prints it.",
                     pattern);
    }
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
