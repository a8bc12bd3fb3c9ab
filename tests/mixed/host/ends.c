// The ways for an image to end, each after it has written down its count.
#include "tests/mixed/host/script.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <pthread.h>
#include <semaphore.h>
#include <unistd.h>

enum { MOST_DEPTH_TO_GO_ON = 3 };

extern const char __ehdr_start[], __start_marked_code[], __stop_marked_code[];

static struct script heir; // outlives the thread that it came from
static pthread_t main_thread;

static void write_count(void) {
    struct count count = image.count;
    count.pid = (uint64_t)getpid();
    count.marked_start = (uintptr_t)__start_marked_code - (uintptr_t)__ehdr_start;
    count.marked_end = (uintptr_t)__stop_marked_code - (uintptr_t)__ehdr_start;
    int file = open(COUNTS, O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC, 0600);
    REQUIRE(write(file, &count, sizeof count) == sizeof count && close(file) == 0);
    if (!image.is_first) return;
    char line[32];
    int bytes = snprintf(line, sizeof line, "digest %016" PRIx64 "\n", image.digest);
    REQUIRE(write(STDOUT_FILENO, line, (size_t)bytes) == bytes);
}

static void at_process_exit(void) {
    allocate_one(&heir);
    write_count();
}

static int status(void) {
    return (int)(image.digest % STATUSES);
}

void next_command(struct script *script, bool is_first, struct command *command) {
    *command = (struct command){
        .arguments = {(char *)image.path, command->seed, command->depth, is_first ? "1" : "0"}};
    snprintf(command->seed, sizeof command->seed, "%" PRIu64, next_random(&script->random));
    snprintf(command->depth, sizeof command->depth, "%u", script->depth + 1);
}

static void exec(struct script *script, const char *path) {
    struct command command;
    next_command(script, image.is_first, &command);
    char **words = command.arguments;
    switch (pick(script, 3)) {
    case 0: execve(path, words, image.environment); break;
    case 1: execvpe(path, words, image.environment); break;
    default: execle(path, words[0], words[1], words[2], words[3], (char *)NULL, image.environment);
    }
}

void fail_to_exec(struct script *script) {
    exec(script, "./absent");
    REQUIRE(errno == ENOENT);
}

void end_at_once(struct script *script) {
    write_count();
    if (script->depth > MOST_DEPTH_TO_GO_ON || !one_in(script, 3))
        (one_in(script, 2) ? _exit : _Exit)(status());
    exec(script, image.path);
    abort();
}

static void *allocate_for_ever(void *is_busy) {
    for (size_t i = 0;; i++) {
        free(malloc(1 + i % 1000 * 40));
        if (i == 0) sem_post(is_busy);
        if (i % 1000 == 999) usleep(100); // leaves a processor to the other threads
    }
    return NULL;
}

static void start_busy_thread(void) {
    static sem_t is_busy;
    pthread_t thread;
    REQUIRE(sem_init(&is_busy, 0, 0) == 0);
    image.count.cut_calls++;
    REQUIRE(pthread_create(&thread, NULL, allocate_for_ever, &is_busy) == 0);
    while (sem_wait(&is_busy) != 0) continue;
}

// When the last thread returns, glibc calls exit.
static void *outlive_main(void *unused) {
    REQUIRE(pthread_join(main_thread, NULL) == 0);
    play(&heir);
    REQUIRE(atexit(at_process_exit) == 0);
    return unused;
}

_Noreturn static void leave_main(struct script *script) {
    pthread_t thread;
    heir = inner_script(script);
    heir.is_last = one_in(script, 2);
    main_thread = pthread_self();
    REQUIRE(pthread_create(&thread, NULL, outlive_main, NULL) == 0);
    pthread_exit(NULL);
}

void end_process(struct script *script) {
    if (script->is_main && one_in(script, 8)) leave_main(script);
    // These do not return, since the inner script is then the last.
    if (script->depth < MOST_DEPTH_TO_GO_ON) {
        if (one_in(script, 6)) run_thread(script);
        if (one_in(script, 8)) run_fiber(script);
        if (one_in(script, 10) && !script->is_in_handler) run_handler(script);
    }
    if (one_in(script, 6)) start_busy_thread();
    if (script->is_early || one_in(script, 2)) end_at_once(script);
    heir = inner_script(script);
    bool is_quick = one_in(script, 3);
    REQUIRE((is_quick ? at_quick_exit(at_process_exit) : atexit(at_process_exit)) == 0);
    (is_quick ? quick_exit : exit)(status());
    abort();
}
