// Loses blocks in functions named lose_*, and keeps others from every kind of root in keep_*. Its
// argument says how it ends.
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <malloc.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#define APART __attribute__((noinline)) static

static void *volatile global;
static __thread void *volatile local;
static sem_t is_holding;

APART void *chain(size_t count, size_t bytes) {
    void **head = NULL;
    while (count--) {
        void **node = calloc(1, bytes);
        *node = head;
        head = node;
    }
    return head;
}

// Each block has been in the allocator's caches, and a freed array still points to it.
APART void lose_singles(void) {
    void *volatile *array = malloc(8000);
    for (int i = 0; i < 1000; i++) array[i] = malloc(200);
    for (int i = 0; i < 1000; i++) free(array[i]);
    for (int i = 0; i < 1000; i++) array[i] = calloc(1, 200);
    free((void *)array);
}

APART void lose_chains(void) {
    global = chain(100, 41);
    global = chain(2, 4 << 20);
    global = NULL;
}

static void **mapped_by(long result) {
    return (void **)result;
}

APART void keep_in_memory(void) {
    enum { ACCESS = PROT_READ | PROT_WRITE, FLAGS = MAP_PRIVATE | MAP_ANONYMOUS };
    pthread_key_t key;
    pthread_key_create(&key, NULL);
    pthread_setspecific(key, chain(500, 300));
    *(void **)mmap(NULL, 4096, ACCESS, FLAGS, -1, 0) = chain(500, 310);
    *mapped_by(syscall(SYS_mmap, NULL, 4096, ACCESS, FLAGS, -1, 0)) = chain(500, 320);
    local = chain(500, 330);
    global = (char *)chain(500, 340) + 99;
#ifdef USES_SLACK
    static void **volatile roomy;
    roomy = malloc(97);
    roomy[malloc_usable_size(roomy) / sizeof *roomy - 1] = chain(500, 350);
#endif
}

static void *keep_on_stack(void *unused) {
    void *volatile held = chain(500, 360);
    sem_post(&is_holding);
    while (held) pause();
    return unused;
}

static void *leave(void *unused) {
    if (unused) _exit(3);
    return unused;
}

APART void wipe_stack(void) {
    char dead[16384];
    explicit_bzero(dead, sizeof dead);
}

int main(int argc, char **argv) {
    const char *end = argc > 1 ? argv[1] : "return";
    pthread_t thread;
    sem_init(&is_holding, 0, 0);
    pthread_create(&thread, NULL, keep_on_stack, NULL);
    sem_wait(&is_holding);
    pthread_create(&thread, NULL, leave, NULL);
    pthread_join(thread, NULL);
    lose_singles();
    lose_chains();
    keep_in_memory();
    wipe_stack();
    if (strcmp(end, "fork") == 0 && fork() == 0) exit(!(local = chain(1, 77)));
    while (wait(NULL) > 0) continue;
    for (int i = 0; strcmp(end, "race") == 0 && i < 4; i++)
        pthread_create(&thread, NULL, leave, argv);
    if (strcmp(end, "sandbox") == 0) {
        struct sock_filter code[] = {BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0),
                                     BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_socket, 0, 1),
                                     BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS),
                                     BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)};
        prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
        if (prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){4, code})) return 1;
    }
    if (strcmp(end, "wait") == 0) {
        dprintf(STDOUT_FILENO, "%d\n", getpid());
        pause();
    }
    if (strcmp(end, "exit") == 0) exit(3);
    if (strcmp(end, "_exit") == 0 || strcmp(end, "race") == 0) _exit(3);
    if (strcmp(end, "quick_exit") == 0) quick_exit(3);
    return 3;
}
