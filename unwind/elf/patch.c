#include "unwind/elf/patch.h"

#include <sys/mman.h>

#define PAGE_MASK (-(uintptr_t)HS_PAGE_BYTES)

static bool protect(struct hs_patch *patch, int protection) {
    long result = HS_SYSCALL(mprotect, patch->start, patch->bytes, protection);
    if (result && !patch->error) patch->error = (int)-result;
    return !result;
}

int hs_patch_end(struct hs_patch *patch) {
    if (patch->protection) protect(patch, patch->protection);
    *patch = (struct hs_patch){.error = patch->error};
    return patch->error;
}

// The loader rounds both ends down.
static bool is_in_relro(const struct hs_image *image, uintptr_t page) {
    const ElfW(Phdr) *relro = hs_image_segment(image, PT_GNU_RELRO);
    uintptr_t start = relro ? image->map->l_addr + relro->p_vaddr : 0;
    return relro && page >= (start & PAGE_MASK) && page < ((start + relro->p_memsz) & PAGE_MASK);
}

// The program may have changed a data page's protection, so the kernel is asked. A read-only
// segment is opened whole, which takes fewer calls and leaves it one mapping.
static bool open_around(struct hs_patch *patch, const struct hs_image *image, uintptr_t *word) {
    const ElfW(Phdr) *segment = hs_image_segment_at(image, (uintptr_t)word);
    if (!segment) return false;
    patch->start = (uintptr_t)word & PAGE_MASK;
    patch->bytes = HS_PAGE_BYTES;
    bool is_data = segment->p_flags & PF_W;
    int probe = hs_try_writing(word);
    if (probe == HS_REFUSED ? is_data && !is_in_relro(image, patch->start) : !probe) return true;
    if (!is_data) {
        uintptr_t start = image->map->l_addr + segment->p_vaddr;
        patch->start = start & PAGE_MASK;
        patch->bytes = start + segment->p_memsz - patch->start;
    }
    int protection = PROT_READ | (segment->p_flags & PF_X ? PROT_EXEC : 0);
    // What could not be closed again is not opened.
    if (!HS_MAY_CALL(mprotect, patch->start, patch->bytes, protection)) {
        patch->error = -HS_REFUSED;
    } else if (protect(patch, protection | PROT_WRITE)) {
        patch->protection = protection;
        return true;
    }
    patch->bytes = 0;
    return false;
}

void hs_patch_word(struct hs_patch *patch, const struct hs_image *image, uintptr_t *word,
                   uintptr_t from, uintptr_t to) {
    if (HS_LOAD(*word, RELAXED) != from) return;
    if ((uintptr_t)word - patch->start >= patch->bytes) {
        hs_patch_end(patch);
        if (!open_around(patch, image, word)) return;
    }
    __atomic_compare_exchange_n(word, &from, to, false, __ATOMIC_SEQ_CST, __ATOMIC_RELAXED);
}
