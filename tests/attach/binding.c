// A host that attaches to itself, without ptrace. Its first argument names a scenario, and it is
// built in several ways. It prints what went wrong, and then fails.
#include "sampler/format/attach.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <link.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#define SITE __attribute__((noinline))
#define CHECK(condition) \
    ((condition) ? (void)0 : (fprintf(stderr, "line %d: %s\n", __LINE__, #condition), _exit(1)))

static void (*entry)(struct hs_attach_request *);
static struct hs_attach_request request;
static void *volatile kept;

// The linker fills these, with absolute relocations.
static void *(*volatile allocate_by_pointer)(size_t) = malloc;
static void (*volatile free_by_pointer)(void *) = free;

static void set_list(char *list, const char *words) {
    memset(list, 0, HS_ATTACH_TEXT_BYTES);
    for (size_t i = 0; words[i]; i++)
        if (words[i] != ' ') list[i] = words[i];
}

static enum hs_attach_result ask(enum hs_attach_action action, const char *variables,
                                 const char *outputs) {
    request.bytes = sizeof request;
    request.action = action;
    set_list(request.variables, variables);
    set_list(request.outputs, outputs);
    do {
        errno = EDOM;
        entry(&request);
        CHECK(errno == EDOM);
    } while (request.result == HS_ATTACH_BUSY);
    return request.result;
}

static void attach_with(const char *variables) {
    CHECK(ask(HS_ATTACH, variables, "missing/ profiles/") == HS_ATTACH_DONE);
}

static void attach(void) {
    attach_with("HEAPSIEVE_INTERVAL=exact");
}

static void detach(void) {
    CHECK(ask(HS_DETACH, "", "") == HS_ATTACH_DONE && !request.error);
}

static void wait_for(pid_t child) {
    int status;
    CHECK(waitpid(child, &status, 0) == child && status == 0);
}

SITE static void unseen(void) {
    kept = malloc(5000);
}

SITE static void directly(void) {
    void *block;
    kept = malloc(100);
    kept = realloc(calloc(10, 20), 400);
    CHECK(posix_memalign(&block, 64, 800) == 0);
    free(block);
}

SITE static void by_pointer(void) {
    free_by_pointer(allocate_by_pointer(300));
}

SITE static void through_libc(void) {
    kept = strdup("123456789");
}

SITE static void by_jemalloc(void) {
    void *(*mallocx)(size_t, int) = dlsym(RTLD_DEFAULT, "mallocx");
    void (*dallocx)(void *, int) = dlsym(RTLD_DEFAULT, "dallocx");
    if (mallocx) dallocx(mallocx(700, 0), 0);
}

static void *load_plugin(void) {
    void *plugin = dlopen(getenv("PLUGIN"), RTLD_LAZY);
    CHECK(plugin);
    return plugin;
}

static void call(void *plugin, const char *name) {
    ((void (*)(void))dlsym(plugin, name))();
}

static void calls(void) {
    unseen();
    attach();
    CHECK(ask(HS_ATTACH, "", "profiles/") == HS_ATTACH_ALREADY && !access(request.path, R_OK));
    directly();
    by_pointer();
    through_libc();
    by_jemalloc();
    void *plugin = load_plugin();
    call(plugin, "in_plugin");
    detach();
    CHECK(ask(HS_DETACH, "", "") == HS_ATTACH_ALREADY);
    unseen();
    call(plugin, "in_plugin");
}

static bool is_hook(uintptr_t address) {
    Dl_info ours, other;
    CHECK(dladdr(entry, &ours));
    return address - (uintptr_t)ours.dli_fbase - 1 < 1 << 20 && dladdr((void *)address, &other) &&
           other.dli_fbase == ours.dli_fbase;
}

// The linker puts the names right after the symbols. The vDSO's entries are not relocated.
static int count_in_symbols(const ElfW(Dyn) *dynamic, uintptr_t bias) {
    uintptr_t start = 0, end = 0;
    for (; dynamic->d_tag != DT_NULL; dynamic++) {
        if (dynamic->d_tag == DT_SYMTAB) start = dynamic->d_un.d_ptr;
        if (dynamic->d_tag == DT_STRTAB) end = dynamic->d_un.d_ptr;
    }
    int count = 0;
    for (; start && start >= bias && start + sizeof(ElfW(Sym)) <= end; start += sizeof(ElfW(Sym)))
        count += is_hook(bias + ((const ElfW(Sym) *)start)->st_value);
    return count;
}

// The loader's own pointers are in the writable segments too.
static int count_hooks(struct dl_phdr_info *module, size_t size, void *count) {
    (void)size;
    Dl_info ours;
    CHECK(dladdr(entry, &ours));
    for (int i = 0; i < module->dlpi_phnum && module->dlpi_addr != (uintptr_t)ours.dli_fbase; i++) {
        const ElfW(Phdr) *segment = &module->dlpi_phdr[i];
        uintptr_t start = module->dlpi_addr + segment->p_vaddr, *word = (uintptr_t *)(start & -8UL);
        if (segment->p_type == PT_DYNAMIC)
            *(int *)count += count_in_symbols((const ElfW(Dyn) *)start, module->dlpi_addr);
        if (segment->p_type != PT_LOAD || !(segment->p_flags & PF_W)) continue;
        for (; (uintptr_t)(word + 1) <= start + segment->p_filesz; word++)
            *(int *)count += is_hook(*word);
    }
    return 0;
}

static int hooks_in_place(void) {
    int count = 0;
    dl_iterate_phdr(count_hooks, &count);
    return count;
}

static const char *read_text(const char *path) {
    static char text[1 << 18];
    int file = open(path, O_RDONLY);
    size_t bytes = 0;
    for (ssize_t more; (more = read(file, text + bytes, sizeof text - 1 - bytes)) > 0;)
        bytes += (size_t)more;
    close(file);
    text[bytes] = '\0';
    return text;
}

static size_t writable_bytes_of_modules(void) {
    size_t bytes = 0;
    for (const char *line = read_text("/proc/self/maps"); *line; line = strchr(line, '\n') + 1) {
        char *rest;
        size_t start = strtoul(line, &rest, 16), end = strtoul(rest + 1, &rest, 16);
        if (!strncmp(rest, " rw-p", 5) && *strpbrk(line, "/\n") == '/') bytes += end - start;
    }
    return bytes;
}

static void own_free(void *block) {
    free(block);
}

static void restores(void) {
    size_t writable_bytes = writable_bytes_of_modules();
    int before = hooks_in_place();
    CHECK(ask(HS_ATTACH, "", "missing/") == HS_ATTACH_NO_FILE && request.error == ENOENT);
    CHECK(hooks_in_place() == before);
    attach_with("HEAPSIEVE_MMAP=1");
    CHECK(hooks_in_place() > before + 40 && writable_bytes_of_modules() == writable_bytes);
    call(load_plugin(), "in_plugin");
    void *(*volatile copied)(size_t) = dlsym(RTLD_DEFAULT, "malloc");
    free_by_pointer = own_free;
    writable_bytes = writable_bytes_of_modules();
    detach();
    CHECK(hooks_in_place() == before && writable_bytes_of_modules() == writable_bytes);
    CHECK(free_by_pointer == own_free && !strstr(read_text("/proc/self/maps"), ".heap"));
    for (int i = 0; i < 1000; i++) free(copied(1000));
}

static pthread_barrier_t barrier;

SITE static void in_old_thread(void) {
    for (int i = 0; i < 10; i++) kept = malloc(10);
}

static void *take_turns(void *unused) {
    for (int turn = 0; turn < 2; turn++) {
        pthread_barrier_wait(&barrier);
        in_old_thread();
        pthread_barrier_wait(&barrier);
    }
    return unused;
}

// The first profile leaves the thread with an open buffer.
static void again(void) {
    pthread_t thread;
    pthread_barrier_init(&barrier, NULL, 2);
    pthread_create(&thread, NULL, take_turns, NULL);
    for (int turn = 0; turn < 2; turn++) {
        attach_with(turn ? "HEAPSIEVE_INTERVAL=exact" : "HEAPSIEVE_INTERVAL=1G");
        pthread_barrier_wait(&barrier);
        pthread_barrier_wait(&barrier);
        detach();
        if (!turn) CHECK(rename(request.path, "first.heap") == 0);
    }
    pthread_join(thread, NULL);
}

static void *churn(void *unused) {
    for (size_t i = 0;; i++) {
        free(realloc(malloc(1 + i % 5000), 100));
        if (i % 64 == 0) usleep(1);
    }
    return unused;
}

// The size of all that is mapped, once no thread holds the last profile.
static long settled_pages(void) {
    do ask(HS_DETACH, "", "");
    while (strstr(read_text("/proc/self/maps"), ".heap"));
    return atol(read_text("/proc/self/statm"));
}

static void cycles(void) {
    pthread_t thread;
    for (int i = 0; i < 3; i++) pthread_create(&thread, NULL, churn, NULL);
    usleep(100000); // for their arenas
    long pages = 0;
    const char *wanted = getenv("CYCLES");
    CHECK(wanted);
    int count = atoi(wanted);
    for (int i = 0; i < count; i++) {
        attach_with(i % 2 ? "HEAPSIEVE_INTERVAL=exact" : "HEAPSIEVE_INTERVAL=4k HEAPSIEVE_MMAP=1");
        for (int j = 0; j < 50; j++) by_pointer();
        usleep(200);
        detach();
        if (i == 20) pages = settled_pages();
    }
    printf("%ld\n", settled_pages() - pages);
}

static void forks(void) {
    attach();
    pid_t child = fork();
    if (!child) {
        directly();
        detach();
        unseen();
        exit(0);
    }
    wait_for(child);
    by_pointer();
    detach();
    if (!(child = fork())) {
        unseen();
        exit(0);
    }
    wait_for(child);
}

// The allocator hands out the same address each time.
static void copies_free(void) {
    void (*volatile copied)(void *) = free;
    attach();
    for (int i = 0; i < 10; i++) copied(malloc(100));
    detach();
}

static void exits(void) {
    attach();
    exit(7);
}

static void exits_at_once(void) {
    attach();
    _exit(7);
}

static void executes(void) {
    attach();
    execlp("true", "true", NULL);
}

static void sandboxed(void) {
    static struct {
        uint64_t length;
        struct sock_filter code[6];
    } filter = {6,
                {BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
                 BPF_JUMP(BPF_JMP | BPF_JEQ, SYS_madvise, 3, 0),
                 BPF_JUMP(BPF_JMP | BPF_JEQ, SYS_rt_sigprocmask, 2, 0),
                 BPF_JUMP(BPF_JMP | BPF_JEQ, SYS_futex, 1, 0), BPF_STMT(BPF_RET, SECCOMP_RET_ALLOW),
                 BPF_STMT(BPF_RET, SECCOMP_RET_KILL_PROCESS)}};
    CHECK(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0);
    CHECK(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){6, filter.code}) == 0);
    request.filters = (uintptr_t)&filter;
    request.filter_words = 7;
    attach();
    directly();
    detach();
}

static void preloaded(void) {
    CHECK(ask(HS_ATTACH, "", "profiles/") == HS_ATTACH_ALREADY);
}

int main(int count, char **arguments) {
#define SCENARIO(name) \
    { #name, name }
    const struct {
        const char *name;
        void (*run)(void);
    } scenarios[] = {SCENARIO(calls),     SCENARIO(restores),   SCENARIO(again),
                     SCENARIO(cycles),    SCENARIO(forks),      SCENARIO(exits),
                     SCENARIO(executes),  SCENARIO(sandboxed),  SCENARIO(exits_at_once),
                     SCENARIO(preloaded), SCENARIO(copies_free)};
    void *library = dlopen(getenv("ATTACH_LIBRARY"), RTLD_NOW);
    CHECK(count == 2 && library && (entry = dlsym(library, HS_ATTACH_ENTRY)));
    for (size_t i = 0; i < sizeof scenarios / sizeof *scenarios; i++)
        if (strcmp(scenarios[i].name, arguments[1]) == 0) return scenarios[i].run(), 0;
    return 2;
}
