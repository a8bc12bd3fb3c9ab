// Threads on every kind of stack. Nothing here allocates but pthread_create, and that does not when
// glibc has a stack in its cache.
#include "tests/mixed/host/script.h"

#include <limits.h>
#include <pthread.h>
#include <semaphore.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

enum kind { DEFAULT, OTHER_DEFAULT, GUARDLESS, SUPPLIED, TINY, KINDS };

struct thread {
    struct script script;
    void (*function)(void *argument); // to call instead of playing the script
    void *argument;
    pthread_t handle;
    long id;
    bool is_detached;
    sem_t may_start, is_done;
    struct stack stack;
};

static pthread_key_t key;

static void at_thread_exit(void *argument) {
    allocate_one(&((struct thread *)argument)->script);
}

void prepare_threads(void) {
    REQUIRE(pthread_key_create(&key, at_thread_exit) == 0);
}

static void *thread_main(void *argument) {
    struct thread *thread = argument;
    struct script *script = &thread->script;
    REQUIRE(sem_wait(&thread->may_start) == 0);
    thread->id = syscall(SYS_gettid);
    if (one_in(script, 4)) pthread_setname_np(pthread_self(), one_in(script, 2) ? "odd" : "even");
    if (one_in(script, 4)) REQUIRE(pthread_setspecific(key, thread) == 0);
    if (thread->function)
        thread->function(thread->argument);
    else
        play(script);
    REQUIRE(sem_post(&thread->is_done) == 0);
    // pthread_exit loads a library, which nobody may fork in the middle of.
    if (one_in(script, 4) && is_alone(script) && !script->is_early && !script->is_cramped)
        pthread_exit(NULL);
    return NULL;
}

static void choose_stack(struct script *script, struct thread *thread, pthread_attr_t *attributes) {
    switch (pick(script, thread->script.is_last ? TINY : KINDS)) {
    case GUARDLESS:
        REQUIRE(pthread_attr_setguardsize(attributes, 0) == 0);
        REQUIRE(pthread_attr_setstacksize(attributes, 512 << 10) == 0);
        break;
    case SUPPLIED:
        thread->stack = map_stack(script, false);
        REQUIRE(pthread_attr_setstack(attributes, thread->stack.start, thread->stack.bytes) == 0);
        break;
    case TINY:
        thread->script.is_cramped = true;
        REQUIRE(pthread_attr_setstacksize(attributes, (size_t)PTHREAD_STACK_MIN) == 0);
        break;
    default: break;
    }
}

// It waits for `may_start`, so that its creator is out of libc's locks by then.
static struct thread *create(struct script *script) {
    struct thread *thread =
        mmap(NULL, sizeof *thread, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    REQUIRE(thread != MAP_FAILED);
    thread->script = inner_script(script);
    thread->script.is_in_handler = false;
    thread->is_detached = one_in(script, 4);
    REQUIRE(sem_init(&thread->may_start, 0, 0) == 0 && sem_init(&thread->is_done, 0, 0) == 0);
    pthread_attr_t attributes;
    REQUIRE(pthread_attr_init(&attributes) == 0);
    choose_stack(script, thread, &attributes);
    if (thread->is_detached) pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
    REQUIRE(pthread_create(&thread->handle, &attributes, thread_main, thread) == 0);
    pthread_attr_destroy(&attributes);
    return thread;
}

static void await(struct thread *thread) {
    REQUIRE(sem_wait(&thread->is_done) == 0);
    if (thread->is_detached)
        while (syscall(SYS_tgkill, getpid(), thread->id, 0) == 0) usleep(50);
    else
        REQUIRE(pthread_join(thread->handle, NULL) == 0);
    unmap_stack(thread->stack);
    REQUIRE(munmap(thread, sizeof *thread) == 0);
}

void call_on_thread(struct script *script, void (*function)(void *), void *argument) {
    struct thread *thread = create(script);
    thread->function = function;
    thread->argument = argument;
    REQUIRE(sem_post(&thread->may_start) == 0);
    await(thread);
}

void run_thread(struct script *script) {
    call_on_thread(script, NULL, NULL);
}

void start_thread(struct script *script) {
    struct thread **place = &script->threads[pick(script, MOST_THREADS)];
    if (*place) await(*place);
    *place = create(script);
    (*place)->script.has_company = true;
    REQUIRE(sem_post(&(*place)->may_start) == 0);
}

void join_threads(struct script *script) {
    for (int i = 0; i < MOST_THREADS; i++) {
        if (script->threads[i]) await(script->threads[i]);
        script->threads[i] = NULL;
    }
}
