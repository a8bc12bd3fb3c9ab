// usage: scan_shop ROUNDS [wait | grow | fail | abort | fork]
// Each round keeps a Session in `sessions`, and loses an order with its receipt. Every size is one
// that glibc does not round. With `wait` or `grow`, it creates the file "ready" and never ends.
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <sys/wait.h>
#include <unistd.h>

struct Session {
    virtual ~Session() = default;
    Session *next = nullptr;
    char name[984] = {};
};

Session *sessions;

__attribute__((noinline)) static void open_session() {
    auto *session = new Session;
    session->next = sessions;
    sessions = session;
    strcpy(session->name, "SECRET-OF-A-CUSTOMER");
}

__attribute__((noinline)) static void print_receipt(void *volatile *order) {
    *order = calloc(1, 312);
}

__attribute__((noinline)) static void take_order() {
    print_receipt(static_cast<void *volatile *>(calloc(1, 2008)));
} // NOLINT(clang-analyzer-unix.Malloc): the leak that a scan must find

// Whatever ran last has left its pointers below the stack pointer, and in registers.
__attribute__((noinline)) static void forget() {
    char dead[32768];
    explicit_bzero(dead, sizeof dead);
    free(calloc(1, 8));
}

static void work(long rounds) {
    for (long i = 0; i < rounds; i++) {
        take_order();
        open_session();
    }
    forget();
}

int main(int argc, char **argv) {
    const char *mode = argc > 2 ? argv[2] : "";
    long rounds = argc > 1 ? atol(argv[1]) : 0;
    bool grows = strcmp(mode, "grow") == 0;
    if (strcmp(mode, "fork") == 0 && fork() == 0) {
        work(rounds);
        return 0;
    }
    wait(nullptr);
    for (int i = 0; i < (grows ? 150 : 1); i++) {
        work(rounds);
        if (grows) usleep(10000);
    }
    if (strcmp(mode, "abort") == 0) abort();
    if (!grows && strcmp(mode, "wait") != 0) return strcmp(mode, "fail") == 0 ? 7 : 0;
    fclose(fopen("ready", "w"));
    for (;;) pause();
}
