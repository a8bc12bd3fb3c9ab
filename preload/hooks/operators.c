#include "preload/hooks/operators.h"

#include "preload/runtime/clear.h"
#include "preload/runtime/track.h"
#include "unwind/elf/symbols.h"

#include <dlfcn.h>
#include <link.h>
#include <stdlib.h>

// Each operator takes at most three words, in registers, so one type of function passes them on.
typedef void *new_function(size_t bytes, uintptr_t second, uintptr_t third);
typedef void delete_function(void *block, uintptr_t second, uintptr_t third);

struct new_operator {
    new_function *route; // its `first_` function, then `next` or `counting`
    new_function *next;
    new_function *counting;
};

static void resolve_late(const void *caller);

__attribute__((noinline)) static void *slow_new(size_t bytes, uintptr_t second, uintptr_t third,
                                                const struct new_operator *operator_) {
    struct hs_call call = HS_CALL(bytes, bytes);
    return hs_track_uninitialized(&call, operator_->next(bytes, second, third));
}

// Zero while the next operator's own call of malloc may not be bound to us.
static uint32_t whole_binding(void) {
    return !HS_ATTACHES ? 1 : hs_process_is_profiled() ? HS_LOAD(hs_process.profile, RELAXED) : 0;
}

HS_COLD static void *first_new(size_t bytes, uintptr_t second, uintptr_t third,
                               struct new_operator *operator_) {
    hs_next_ready();
    if (!HS_LOAD(operator_->next, ACQUIRE)) resolve_late(__builtin_return_address(0));
    struct hs_call call = HS_CALL(0, bytes);
    uint32_t binding = whole_binding();
    void *block = operator_->next(bytes, second, third);
    bool reentered = hs_call_reentered(&call);
    if (block && hs_self.mode == HS_IN_HOST && (bytes || reentered) && binding &&
        binding == whole_binding())
        HS_STORE(operator_->route, reentered ? operator_->next : operator_->counting, RELEASE);
    return reentered ? block : hs_track_uninitialized(&call, block);
}

#define DEFINE_NEW(name, is_aligned)                                                \
    HS_EXPORT new_function name;                                                    \
    static new_function first_##name, counting_##name;                              \
    static struct new_operator of_##name = {first_##name, NULL, counting_##name};   \
    static void *first_##name(size_t bytes, uintptr_t second, uintptr_t third) {    \
        return first_new(bytes, second, third, &of_##name);                         \
    }                                                                               \
    static void *counting_##name(size_t bytes, uintptr_t second, uintptr_t third) { \
        if (hs_overflows(bytes)) return slow_new(bytes, second, third, &of_##name); \
        return of_##name.next(bytes, second, third);                                \
    }                                                                               \
    void *name(size_t bytes, uintptr_t second, uintptr_t third) {                   \
        return of_##name.route(bytes, second, third);                               \
    }
HS_NEW_OPERATORS(DEFINE_NEW)

__attribute__((noinline)) static void slow_delete(void *block, uintptr_t second, uintptr_t third,
                                                  delete_function *next) {
    hs_track_free(block);
    next(block, second, third);
}

#define DEFINE_DELETE(name)                                                    \
    HS_EXPORT delete_function name;                                            \
    static delete_function first_##name, *next_##name = first_##name;          \
    static void first_##name(void *block, uintptr_t second, uintptr_t third) { \
        resolve_late(__builtin_return_address(0));                             \
        next_##name(block, second, third);                                     \
    }                                                                          \
    void name(void *block, uintptr_t second, uintptr_t third) {                \
        if (hs_filter_may_hold(block))                                         \
            slow_delete(block, second, third, next_##name);                    \
        else                                                                   \
            next_##name(block, second, third);                                 \
    }
HS_DELETE_OPERATORS(DEFINE_DELETE)

// Stand-ins for operators that no module defines. Without us, such a call could not have linked.
static void *plain_new(size_t bytes, uintptr_t second, uintptr_t third) {
    (void)second, (void)third;
    return malloc(bytes ? bytes : 1);
}

static void *aligned_new(size_t bytes, uintptr_t alignment, uintptr_t third) {
    (void)third;
    return aligned_alloc(alignment, bytes ? bytes : 1);
}

static void plain_delete(void *block, uintptr_t second, uintptr_t third) {
    (void)second, (void)third;
    free(block);
}

// The module that holds an address, with one more reference to it, or NULL for the executable.
static void *open_module_at(const void *address) {
    Dl_info info;
    struct link_map *map;
    if (!dladdr1(address, &info, (void **)&map, RTLD_DL_LINKMAP) || !map->l_name[0]) return NULL;
    return dlopen(map->l_name, RTLD_LAZY | RTLD_NOLOAD);
}

static bool has_stand_in;

// Our pointer to the operator outlives any dlclose, so the module that defines it must too.
static void *find(void *scope, const char *name, void *stand_in, bool may_unload) {
    void *address = scope ? hs_look_up(scope, name) : NULL;
    if (address && may_unload) open_module_at(address);
    if (!address) HS_STORE(has_stand_in, true, RELAXED);
    return address ? address : stand_in;
}

static void resolve_all(void *scope, bool may_unload) {
#define RESOLVE_DELETE(name) \
    HS_STORE(next_##name, (delete_function *)find(scope, #name, plain_delete, may_unload), RELEASE);
#define RESOLVE_NEW(name, is_aligned)                                                           \
    HS_STORE(                                                                                   \
        of_##name.next,                                                                         \
        (new_function *)find(scope, #name, (is_aligned) ? aligned_new : plain_new, may_unload), \
        RELEASE);
    HS_DELETE_OPERATORS(RESOLVE_DELETE)
    HS_NEW_OPERATORS(RESOLVE_NEW)
}

static bool is_operator(const char *name) {
    return name[0] == '_' && name[1] == 'Z' && (name[2] == 'n' || name[2] == 'd');
}

static bool has_no_next(const char *name) {
    return is_operator(name) && !hs_look_up(RTLD_NEXT, name);
}

// A plugin that is loaded later may bring operators of its own, which ours must not displace.
void hs_operators_prepare(void) {
    if (HS_ATTACHES) {
        resolve_all(RTLD_NEXT, false);
        return;
    }
    bool has_operators = hs_look_up_unlikely(RTLD_NEXT, "_Znwm");
    if (has_operators && !of__Znwm.next) resolve_all(RTLD_NEXT, false);
    if (!has_operators || has_stand_in)
        hs_symbols_withdraw(has_operators ? has_no_next : is_operator);
}

static bool resolve_in(void *scope) {
    if (!scope) return false;
    bool has_operators = hs_look_up(scope, "_Znwm");
    if (has_operators) resolve_all(scope, true);
    if (scope != RTLD_NEXT) dlclose(scope);
    return has_operators;
}

// For C++ that a C host loaded with RTLD_LOCAL before we could withdraw. The next operator is among
// what the caller loaded. After a tail call the caller is the C host, and the usual runtimes are
// tried.
HS_COLD static void resolve_late(const void *caller) {
    struct hs_libc_call libc_call = hs_enter_libc();
    if (!resolve_in(RTLD_NEXT) && !resolve_in(open_module_at(caller)) &&
        !resolve_in(dlopen("libstdc++.so.6", RTLD_LAZY | RTLD_NOLOAD)) &&
        !resolve_in(dlopen("libc++.so.1", RTLD_LAZY | RTLD_NOLOAD)))
        resolve_all(NULL, false);
    hs_leave_libc(libc_call);
}
