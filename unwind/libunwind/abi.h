// What we use of the interface of libunwind 1.6 and later on x86-64, declared here so that the
// library builds without it. tests/unwind/test_libunwind.c holds it to libunwind's own headers.
#ifndef HEAPSIEVE_UNWIND_LIBUNWIND_ABI_H
#define HEAPSIEVE_UNWIND_LIBUNWIND_ABI_H

#include <stdint.h>

// The generic library, which reads through accessors. The one for local use alone tests addresses
// through a hidden pipe, and finds modules under the loader's lock.
#define HS_UNW_FILE "libunwind-x86_64.so.8"
#define HS_UNW_PREFIX "_Ux86_64_"

enum {
    HS_UNW_EINVAL = 8,
    HS_UNW_ENOINFO = 10,
    HS_UNW_CACHE_GLOBAL = 1,
    HS_UNW_REMOTE_TABLE = 2,
    HS_UNW_PC = 16, // the other registers have DWARF's numbers
};

struct hs_unw_cursor {
    uintptr_t opaque[127];
};

// unw_dyn_info_t, as it describes the index in an .eh_frame_hdr.
struct hs_unw_table {
    void *links[2];
    uintptr_t start, end, global_pointer;
    int32_t format;
    uintptr_t load_offset, name, base, words, rows;
};

struct hs_unw_accessors {
    int (*find_proc_info)(void *space, uintptr_t pc, void *info, int needs_rules, void *data);
    void (*put_unwind_info)(void *space, void *info, void *data);
    int (*get_dyn_info_list_addr)(void *space, void *list, void *data);
    int (*access_mem)(void *space, uintptr_t address, uintptr_t *value, int is_write, void *data);
    int (*access_reg)(void *space, int number, uintptr_t *value, int is_write, void *data);
    void *unused[11]; // later versions have more
};

struct hs_unw_functions {
    void *(*create_addr_space)(struct hs_unw_accessors *accessors, int byte_order);
    int (*set_caching_policy)(void *space, int policy);
    void (*flush_cache)(void *space, uintptr_t start, uintptr_t end);
    int (*init_remote)(struct hs_unw_cursor *cursor, void *space, void *data);
    int (*step)(struct hs_unw_cursor *cursor);
    int (*get_reg)(struct hs_unw_cursor *cursor, int number, uintptr_t *value);
    int (*is_signal_frame)(struct hs_unw_cursor *cursor);
    int (*dwarf_search_unwind_table)(void *space, uintptr_t pc, struct hs_unw_table *table,
                                     void *info, int needs_rules, void *data);
};

#endif
