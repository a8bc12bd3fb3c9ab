#include "report/run/executable.h"

#include "report/base/memory.h"
#include "report/base/text.h"

#include <fcntl.h>
#include <gelf.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <sys/wait.h>
#include <sys/xattr.h>
#include <unistd.h>

static Elf *open_elf(const char *path) {
    int descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (descriptor < 0) return NULL;
    elf_version(EV_CURRENT);
    Elf *elf = elf_begin(descriptor, ELF_C_READ_MMAP, NULL);
    bool is_elf = elf_kind(elf) == ELF_K_ELF && elf_cntl(elf, ELF_C_FDREAD) == 0;
    close(descriptor);
    if (!is_elf) elf_end(elf);
    return is_elf ? elf : NULL;
}

static bool exports(Elf *elf, const char *wanted) {
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
        GElf_Shdr header;
        if (!gelf_getshdr(section, &header) || header.sh_type != SHT_DYNSYM) continue;
        Elf_Data *symbols = elf_getdata(section, NULL);
        GElf_Sym symbol;
        for (int i = 0; gelf_getsym(symbols, i, &symbol); i++) {
            const char *name = elf_strptr(elf, header.sh_link, symbol.st_name);
            if (symbol.st_shndx != SHN_UNDEF && name && strcmp(name, wanted) == 0) return true;
        }
    }
    return false;
}

// The loader that the program asks for, or NULL.
static char *loader_of(Elf *elf) {
    size_t bytes;
    const char *contents = elf_rawfile(elf, &bytes);
    GElf_Phdr segment;
    for (int i = 0; contents && gelf_getphdr(elf, i, &segment); i++)
        if (segment.p_type == PT_INTERP && segment.p_offset < bytes)
            return allocated(strndup(contents + segment.p_offset, bytes - segment.p_offset));
    return NULL;
}

// musl's libc is also its loader, which may be run by name.
static bool is_musl(Elf *elf) {
    return exports(elf, "__dls3") && exports(elf, "_dlstart");
}

// The larger runtimes contain the leak checker, so it comes last.
static const char *sanitizer_in(Elf *elf) {
    static const struct {
        const char *symbol, *name;
    } runtimes[] = {{"__asan_init", "address"},
                    {"__hwasan_init", "hwaddress"},
                    {"__tsan_init", "thread"},
                    {"__msan_init", "memory"},
                    {"__lsan_do_leak_check", "leak"}};
    if (!exports(elf, "malloc")) return NULL;
    for (size_t i = 0; i < COUNT_OF(runtimes); i++)
        if (exports(elf, runtimes[i].symbol)) return runtimes[i].name;
    return NULL;
}

// A line is "\tNAME => PATH (ADDRESS)" or "\tPATH (ADDRESS)".
static void examine_listed_library(char *line, struct executable *executable) {
    char *arrow = strstr(line, " => "), *address = strrchr(line, '(');
    if (!address || address == line) return;
    address[-1] = '\0';
    Elf *elf = open_elf(arrow ? arrow + strlen(" => ") : line + strspn(line, "\t"));
    if (!elf) return;
    executable->uses_jemalloc |= exports(elf, "mallocx");
    if (!executable->sanitizer) executable->sanitizer = sanitizer_in(elf);
    elf_end(elf);
}

// Returns the process, or zero.
static pid_t start_listing(char *loader, const char *path, int output) {
    char flag[] = "--list", *program = realpath(path, NULL); // $ORIGIN follows symbolic links
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO);
    posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, "/dev/null", O_WRONLY, 0);
    pid_t pid;
    char *argv[] = {loader, flag, program, NULL};
    if (!program || posix_spawn(&pid, loader, &actions, NULL, argv, environ) != 0) pid = 0;
    posix_spawn_file_actions_destroy(&actions);
    free(program);
    return pid;
}

// Only the loader knows all its search rules. Asked for a list, it runs none of the program.
static void examine_libraries(char *loader, const char *path, struct executable *executable) {
    int ends[2];
    if (!starts_with(file_name(loader), "ld-linux") || pipe2(ends, O_CLOEXEC) != 0) return;
    pid_t pid = start_listing(loader, path, ends[1]);
    close(ends[1]);
    FILE *list = allocated(fdopen(ends[0], "r"));
    char *line = NULL;
    for (size_t room = 0; getline(&line, &room, list) > 0;)
        examine_listed_library(line, executable);
    free(line);
    fclose(list);
    if (pid) waitpid(pid, NULL, 0);
}

// The loader enters secure mode only if the kernel really grants something.
static const char *privilege_of(const char *path) {
    struct stat status;
    struct statvfs mount;
    if (stat(path, &status) != 0 || statvfs(path, &mount) != 0 || mount.f_flag & ST_NOSUID ||
        prctl(PR_GET_NO_NEW_PRIVS, 0, 0, 0, 0) == 1)
        return NULL;
    if (status.st_mode & S_ISUID && status.st_uid != getuid()) return "is setuid";
    if (status.st_mode & S_ISGID && status.st_mode & S_IXGRP && status.st_gid != getgid())
        return "is setgid";
    bool has_capabilities = getuid() != 0 && getxattr(path, "security.capability", NULL, 0) > 0;
    return has_capabilities ? "has file capabilities" : NULL;
}

struct executable executable_examine(const char *path) {
    struct executable executable = {.privilege = privilege_of(path)};
    Elf *elf = open_elf(path);
    if (!elf) return executable;
    char *loader = loader_of(elf);
    executable.is_32_bit = gelf_getclass(elf) == ELFCLASS32;
    executable.is_static = !loader && !exports(elf, "_rtld_global"); // as the loader itself does
    executable.uses_musl = loader ? starts_with(file_name(loader), "ld-musl") : is_musl(elf);
    executable.sanitizer = sanitizer_in(elf);
    if (loader) examine_libraries(loader, path, &executable);
    free(loader);
    elf_end(elf);
    return executable;
}
