// What a C++ plugin asks of its runtime: new, exceptions, and the unwinding of threads.
#include "tests/hosts/modes.h"

#include <mutex>
#include <new>

SITE static void marked_by_new() {
    for (int i = 0; i < 9; i++) operator delete(operator new(1000));
    keep(operator new[](1000));
}

extern "C" void use_new() {
    marked_by_new();
}

extern "C" void throw_and_catch() {
    std::once_flag once;
    for (int i = 0; i < 2; i++) {
        try {
            std::call_once(once, [i] { throw i; });
        } catch (int number) {
            printf("caught %d\n", number);
        }
    }
    // mimalloc's new aborts instead of throwing, and tcmalloc's prints.
    if (dlsym(RTLD_DEFAULT, "mi_malloc") || dlsym(RTLD_DEFAULT, "tc_malloc")) return;
    try {
        keep(operator new (size_t{1} << 60));
    } catch (const std::bad_alloc &) {
        puts("no memory");
    }
}

struct unwound {
    ~unwound() {
        marked();
    }
};

static void *leave(void *by_cancelling) {
    unwound guard;
    if (!by_cancelling) pthread_exit(nullptr);
    pthread_cancel(pthread_self());
    pause();
    return nullptr;
}

static void *touch_local(void *unused) {
    thread_local unwound local;
    return unused;
}

extern "C" void unwind_threads() {
    REQUIRE(join(start_thread(leave, nullptr, 0)) == nullptr);
    REQUIRE(join(start_thread(leave, stdout, 0)) == PTHREAD_CANCELED);
    join(start_thread(touch_local, nullptr, 0));
}
