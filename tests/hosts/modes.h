// For a host that holds several hazards, and whose first argument names the one to run.
#ifndef HEAPSIEVE_TESTS_HOSTS_MODES_H
#define HEAPSIEVE_TESTS_HOSTS_MODES_H

#include "tests/hosts/host.h"

#include <dlfcn.h>
#include <limits.h>
#include <pthread.h>
#include <sys/wait.h>
#include <unistd.h>

struct mode {
    const char *name;
    void (*run)(void);
};

// clang-format off
#define MODE(function) {#function, function}
// clang-format on

#define MAIN_OF_MODES(...)                                          \
    SITE int main(int count, char **arguments) {                    \
        static const struct mode modes[] = {__VA_ARGS__};           \
        REQUIRE(count > 1);                                         \
        for (size_t i = 0; i < sizeof modes / sizeof *modes; i++) { \
            if (strcmp(arguments[1], modes[i].name) != 0) continue; \
            modes[i].run();                                         \
            return puts("done") < 0;                                \
        }                                                           \
        return 98;                                                  \
    }

// Every host's known truth: each call allocates ten blocks of 1,000 bytes, and keeps one.
__attribute__((unused)) SITE static void marked(void) {
    for (int i = 0; i < 9; i++) free(malloc(1000));
    keep(malloc(1000));
}

static inline void *marking_thread(void *unused) {
    marked();
    return unused;
}

static inline pthread_t start_thread(void *(*run)(void *), void *argument, size_t stack_bytes) {
    pthread_attr_t attributes;
    pthread_t thread;
    REQUIRE(pthread_attr_init(&attributes) == 0);
    if (stack_bytes && stack_bytes < (size_t)PTHREAD_STACK_MIN)
        stack_bytes = (size_t)PTHREAD_STACK_MIN;
    REQUIRE(!stack_bytes || pthread_attr_setstacksize(&attributes, stack_bytes) == 0);
    REQUIRE(pthread_create(&thread, &attributes, run, argument) == 0);
    pthread_attr_destroy(&attributes);
    return thread;
}

static inline void *join(pthread_t thread) {
    void *result;
    REQUIRE(pthread_join(thread, &result) == 0);
    return result;
}

static inline void await_success(pid_t child) {
    int status;
    REQUIRE(child > 0 && waitpid(child, &status, 0) == child);
    REQUIRE(status == 0);
}

static inline void *load_plugin(const char *name, int flags) {
    char path[4096];
    snprintf(path, sizeof path, "%s/%s.so", getenv("PLUGINS"), name);
    void *plugin = dlopen(path, flags);
    REQUIRE(plugin);
    return plugin;
}

// Loads two plugins by turns, and has the function that each is named after call back, always from
// one place. Returns how often it lay at the address of the one before.
static inline int call_twins(const char *first, const char *second, int turns,
                             void (*callback)(void)) {
    void *previous = NULL;
    int reused = 0;
    for (volatile int i = 0; i < turns; i++) {
        const char *name = i % 2 ? second : first;
        void *plugin = load_plugin(name, RTLD_NOW);
        void (*call)(void (*)(void)) = (void (*)(void (*)(void)))dlsym(plugin, name);
        REQUIRE(call);
        call(callback);
        reused += (void *)call == previous;
        previous = (void *)call;
        dlclose(plugin);
    }
    return reused;
}

static inline void call_plugin(void *plugin, const char *name) {
    void (*function)(void) = (void (*)(void))dlsym(plugin, name);
    REQUIRE(function);
    function();
}

#endif
