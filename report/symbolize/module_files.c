#include "report/symbolize/module_files.h"

#include "report/base/text.h"
#include "report/symbolize/debuginfod.h"
#include "report/symbolize/package.h"

#include <dirent.h>
#include <elfutils/libdwelf.h>
#include <stdlib.h>

#define DEBUG_ROOT "/usr/lib/debug"

struct finder {
    struct module_files *files;
    const struct hs_module *module;
    directory_list roots; // ours, the process's, and the user's directories
    size_t first_user_root;
    enum module_need need;
    const GElf_Word *checksum; // that a .gnu_debuglink gives, while we follow one
    struct build_id shared_id; // while we look for dwz's file
    bool wants_package;
};

static bool is_done(const struct finder *finder) {
    if (finder->wants_package) return finder->files->package.elf;
    if (finder->shared_id.count) return finder->files->shared.elf;
    if (finder->need == NEED_ANY_FILE) return finder->files->first.elf;
    if (finder->need == NEED_DEBUG_INFO) return finder->files->dwarf;
    return finder->files->richer.elf || elf_file_has_symtab(&finder->files->first);
}

// Where the file belongs, or NULL if it is the wrong one or adds nothing.
static struct elf_file *place_for(const struct finder *finder, const struct elf_file *file) {
    struct module_files *files = finder->files;
    if (finder->wants_package) return is_package(file->elf) ? &files->package : NULL;
    if (finder->shared_id.count)
        return file->dwarf && elf_file_is_supplement(file, finder->shared_id) ? &files->shared
                                                                              : NULL;
    bool by_checksum = finder->checksum && !finder->module->build_id_bytes;
    if (by_checksum ? !elf_file_has_checksum(file, *finder->checksum)
                    : !elf_file_is_module(file, finder->module))
        return NULL;
    if (!files->first.elf) return &files->first;
    return file->dwarf || elf_file_has_symtab(file) ? &files->richer : NULL;
}

static void consider(const struct finder *finder, int descriptor) {
    struct elf_file file = elf_file_open(descriptor, finder->need == NEED_DEBUG_INFO),
                    *place = place_for(finder, &file);
    elf_file_close(place ? place : &file);
    if (!place) return;
    *place = file;
    if (!finder->shared_id.count && !finder->wants_package) finder->files->dwarf = file.dwarf;
}

// Tries a path under each root from `first_root` on, and frees it. Returns whether any had it.
static bool try_path(const struct finder *finder, size_t first_root, char *path) {
    bool exists = false;
    for (size_t i = first_root; i < finder->roots.count && !is_done(finder); i++) {
        struct stat status;
        int descriptor = open_regular(finder->roots.items[i], path, 0, &status);
        exists |= descriptor >= 0;
        consider(finder, descriptor);
    }
    free(path);
    return exists;
}

static void try_build_id(const struct finder *finder, struct build_id id) {
    if (!id.count) return;
    build_id_text text;
    format_build_id(id, text);
    try_path(finder, 0, text_format(DEBUG_ROOT "/.build-id/%.2s/%s.debug", text, text + 2));
    try_path(finder, finder->first_user_root,
             text_format(".build-id/%.2s/%s.debug", text, text + 2));
}

static void try_servers(const struct finder *finder, struct build_id id) {
    if (!is_done(finder)) consider(finder, fetch_debug_file(id.bytes, id.count));
}

// The path of `name` if it is relative to the directory that holds `file`.
static char *beside(const char *prefix, const char *file, const char *middle, const char *name) {
    return text_format("%s%.*s%s%s", prefix, (int)(file_name(file) - file), file, middle, name);
}

static void try_debug_link(struct finder finder) {
    GElf_Word checksum;
    const struct elf_file *binary = &finder.files->first;
    const char *link = binary->elf ? dwelf_elf_gnu_debuglink(binary->elf, &checksum) : NULL;
    if (!link) return;
    finder.checksum = &checksum;
    const char *const paths[] = {finder.module->path, binary->path};
    for (size_t i = 0; i < COUNT_OF(paths) && paths[i]; i++) {
        try_path(&finder, 0, beside("", paths[i], "", link));
        try_path(&finder, 0, beside("", paths[i], ".debug/", link));
        try_path(&finder, 0, beside(DEBUG_ROOT, paths[i], "", link));
    }
    try_path(&finder, finder.first_user_root, text_copy(link));
}

// libdw would take any file of the right name, so we choose for it, or do without.
static void attach_shared_part(struct finder finder) {
    struct module_files *files = finder.files;
    if (!files->dwarf) return;
    const struct elf_file *file = files->first.dwarf ? &files->first : &files->richer;
    struct supplement supplement = elf_file_supplement(file);
    if (!supplement.id.count) return;
    const char *name = supplement.name, *owner = file->path;
    finder.shared_id = supplement.id;
    try_path(&finder, 0, name[0] == '/' || !owner ? text_copy(name) : beside("", owner, "", name));
    try_path(&finder, finder.first_user_root, text_copy(file_name(name)));
    try_build_id(&finder, finder.shared_id);
    try_servers(&finder, finder.shared_id);
    if (files->shared.dwarf)
        dwarf_setalt(files->dwarf, files->shared.dwarf);
    else
        files->dwarf = NULL;
    files->lacks_shared = !files->dwarf;
}

// A package has no build id. Each unit in it has an id of its own, which is checked.
static void find_package(struct finder finder) {
    if (!finder.files->dwarf) return;
    finder.wants_package = true;
    try_path(&finder, finder.first_user_root,
             text_format("%s.dwp", file_name(finder.module->path)));
    try_path(&finder, 0, text_format("%s.dwp", finder.module->path));
    if (finder.files->first.path)
        try_path(&finder, 0, text_format("%s.dwp", finder.files->first.path));
}

// The kernel keeps a running program's file, even once it is deleted.
static void try_running_program(const struct finder *finder, const char *process) {
    if (!*process || finder->files->first.elf) return;
    struct stat status;
    char *path = text_format("%s/exe", process);
    consider(finder, open_regular("", path, 0, &status));
    free(path);
}

// And each file that it has mapped, for a reader with CAP_SYS_ADMIN or CAP_CHECKPOINT_RESTORE.
static void try_mapped_files(const struct finder *finder, const char *process) {
    if (!*process || finder->files->first.elf) return;
    char *directory = text_format("%s/map_files", process);
    DIR *mappings = opendir(directory);
    for (struct dirent *entry;
         mappings && !finder->files->first.elf && (entry = readdir(mappings));) {
        uint64_t start = strtoull(entry->d_name, NULL, 16);
        if (start < finder->module->start || start >= finder->module->end) continue;
        struct stat status;
        char *path = text_format("%s/%s", directory, entry->d_name);
        consider(finder, open_regular("", path, 0, &status));
        free(path);
    }
    if (mappings) closedir(mappings);
    free(directory);
}

void module_files_open(struct module_files *files, const struct hs_module *module,
                       const struct search *search, enum module_need need) {
    *files = (struct module_files){0};
    struct finder finder = {.files = files, .module = module, .need = need};
    char *process_root = text_format("%s/root", search->process);
    PUSH(finder.roots, "");
    if (*search->process) PUSH(finder.roots, process_root);
    finder.first_user_root = finder.roots.count;
    for (size_t i = 0; i < search->directories.count; i++)
        PUSH(finder.roots, search->directories.items[i]);

    files->has_changed = try_path(&finder, 0, text_copy(module->path)) && !files->first.elf;
    try_running_program(&finder, search->process);
    try_mapped_files(&finder, search->process);
    try_path(&finder, finder.first_user_root, text_copy(file_name(module->path)));
    try_path(&finder, finder.first_user_root, text_format("%s.debug", file_name(module->path)));
    try_build_id(&finder, build_id_of(module));
    try_debug_link(finder);
    try_servers(&finder, build_id_of(module));
    attach_shared_part(finder);
    find_package(finder);
    free((void *)finder.roots.items);
    free(process_root);
}

void module_files_add_symbols(const struct module_files *files, struct symbol_table *table) {
    symbol_table_add(table, files->first.elf);
    symbol_table_add(table, files->richer.elf);
    symbol_table_add(table, files->first.debugdata);
}

void module_files_close(struct module_files *files) {
    elf_file_close(&files->richer);
    elf_file_close(&files->first);
    elf_file_close(&files->shared);
    elf_file_close(&files->package);
}
