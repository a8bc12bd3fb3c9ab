#include "unwind/libunwind/load.h"

#include "unwind/elf/patch.h"
#include "unwind/elf/symbols.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>

struct hs_lock hs_unw_lock;

static struct {
    int (*sigprocmask)(int how, const sigset_t *set, sigset_t *before);
    int (*pipe2)(int *descriptors, int flags);
    int (*mincore)(void *address, size_t bytes, unsigned char *pages);
    void *(*mmap)(void *address, size_t bytes, int protection, int flags, int file, off_t offset);
    void *(*malloc)(size_t bytes);
    void *(*calloc)(size_t count, size_t bytes);
} real;

// It would block signals several times a step. They are blocked for the whole walk.
static int our_sigprocmask(int how, const sigset_t *set, sigset_t *before) {
    return hs_lock_is_mine(&hs_unw_lock) ? 0 : real.sigprocmask(how, set, before);
}

// These two prepare its test of addresses, which we do not use. It opens the pipe when it needs it.
static int our_pipe2(int *descriptors, int flags) {
    return hs_lock_is_mine(&hs_unw_lock) ? -1 : real.pipe2(descriptors, flags);
}

static int our_mincore(void *address, size_t bytes, unsigned char *pages) {
    if (!hs_lock_is_mine(&hs_unw_lock)) return real.mincore(address, bytes, pages);
    errno = ENOSYS;
    return -1;
}

// Its pools and its address space, none of which it ever gives back, are the profiler's memory.
static void *our_mmap(void *address, size_t bytes, int protection, int flags, int file,
                      off_t offset) {
    if (!hs_lock_is_mine(&hs_unw_lock))
        return real.mmap(address, bytes, protection, flags, file, offset);
    void *memory = hs_map(bytes);
    return memory ? memory : MAP_FAILED;
}

static void *our_malloc(size_t bytes) {
    return hs_lock_is_mine(&hs_unw_lock) ? hs_map(bytes) : real.malloc(bytes);
}

static void *our_calloc(size_t count, size_t bytes) {
    return hs_lock_is_mine(&hs_unw_lock) ? hs_map(count * bytes) : real.calloc(count, bytes);
}

static void replace(struct hs_patch *patch, const struct hs_image *image, const char *name,
                    void *original, uintptr_t ours) {
    struct hs_symbols symbols = hs_symbols_of(image->map);
    for (int of_plt = 0; of_plt < 2; of_plt++)
        for (struct hs_relocations rest = hs_relocations_of(image->map, of_plt);
             rest.first < rest.end; rest.first++) {
            uintptr_t *slot = (uintptr_t *)(image->map->l_addr + rest.first->r_offset);
            if (strcmp(symbols.names + symbols.entries[ELF64_R_SYM(rest.first->r_info)].st_name,
                       name) != 0)
                continue;
            // If the program loaded it first, the slot may be lazy, and a call through that would
            // undo this.
            void *function = dlsym(RTLD_DEFAULT, name);
            memcpy(original, &function, sizeof function);
            hs_patch_word(patch, image, slot, *slot, ours);
        }
}

static bool replace_imports(const struct hs_image *image) {
    struct hs_patch patch = {0};
#define REPLACE(name) replace(&patch, image, #name, &real.name, (uintptr_t)our_##name)
    REPLACE(sigprocmask);
    REPLACE(pipe2);
    REPLACE(mincore);
    REPLACE(mmap);
    REPLACE(malloc);
    REPLACE(calloc);
    return hs_patch_end(&patch) == 0;
}

static bool may_load(void) {
    return HS_MAY_CALL(openat, AT_FDCWD, HS_UNW_FILE, O_RDONLY | O_CLOEXEC) &&
           HS_MAY_CALL(read, 3) && HS_MAY_CALL(newfstatat, AT_FDCWD) && HS_MAY_CALL(fstat, 3) &&
           HS_MAY_CALL(close, 3) &&
           HS_MAY_CALL(mmap, 0, HS_PAGE_BYTES, PROT_READ | PROT_EXEC, MAP_PRIVATE, 3) &&
           HS_MAY_CALL(mprotect, 0, HS_PAGE_BYTES, PROT_READ) && HS_MAY_CALL(munmap);
}

// In the global scope, its _Unwind functions would come ahead of libgcc's and break exceptions.
bool hs_unw_load(struct hs_unw_functions *functions) {
    void *library = may_load() ? dlopen(HS_UNW_FILE, RTLD_NOW | RTLD_LOCAL) : NULL;
#define FIND(name) \
    (functions->name = (__typeof__(functions->name))dlsym(library, HS_UNW_PREFIX #name))
    struct hs_image image;
    if (library && FIND(create_addr_space) && FIND(set_caching_policy) && FIND(flush_cache) &&
        FIND(init_remote) && FIND(step) && FIND(get_reg) && FIND(is_signal_frame) &&
        FIND(dwarf_search_unwind_table))
        return hs_image_at((uintptr_t)functions->step, &image) && replace_imports(&image);
    dlerror();
    return false;
}
