// Scenarios of sample callbacks.
#include "tests/api/host.h"

#include <fenv.h>
#include <semaphore.h>
#include <sys/wait.h>
#include <unistd.h>

struct recorder {
    long given, returned[HEAPSIEVE_REMOVED + 1], removals;
};

// The data is a copy of the sample, from malloc, so data that came back twice would show.
static void *give(void *context, const struct heapsieve_sample *sample) {
    struct recorder *recorder = context;
    REQUIRE(!recorder->removals && sample->struct_bytes == sizeof *sample);
    ADD(recorder->given, 1);
    struct heapsieve_sample *copy = malloc(sizeof *copy);
    *copy = *sample;
    return copy;
}

static void take(void *context, const struct heapsieve_sample *sample, void *data, int reason) {
    struct recorder *recorder = context;
    struct heapsieve_sample *copy = data;
    REQUIRE(!recorder->removals && copy->address == sample->address &&
            copy->bytes == sample->bytes && copy->count == sample->count);
    ADD(recorder->returned[reason], 1);
    copy->address = NULL;
    free(copy);
}

static long outstanding(const struct recorder *recorder) {
    return recorder->given - recorder->returned[HEAPSIEVE_FREED] -
           recorder->returned[HEAPSIEVE_DROPPED] - recorder->returned[HEAPSIEVE_REMOVED];
}

static void close_recorder(void *context) {
    struct recorder *recorder = context;
    REQUIRE(!outstanding(recorder) &&
            __atomic_add_fetch(&recorder->removals, 1, __ATOMIC_RELEASE) == 1);
}

static struct heapsieve_listener keeper(struct recorder *recorder) {
    return (struct heapsieve_listener){recorder, give, take, .on_removed = close_recorder};
}

static int count_data(void *count, const struct heapsieve_sample *sample, void *data) {
    REQUIRE(!data || ((struct heapsieve_sample *)data)->address == sample->address);
    *(long *)count += data != NULL;
    return 0;
}

static long walked(int64_t id) {
    long count = 0;
    REQUIRE(heapsieve_walk(id, count_data, &count) == 0);
    return count;
}

static struct recorder recorder, other_recorder;
static volatile int64_t own_id;

static int free_while_visiting(void *unused, const struct heapsieve_sample *sample, void *data) {
    if (data) free(sample->address);
    return data ? ((struct heapsieve_sample *)data)->address != unused : 0;
}

void fates(void) {
    static volatile size_t too_much = SIZE_MAX / 2;
    uint64_t live_bytes = stats_now().live_bytes;
    int64_t id = add(keeper(&recorder)), other_id = add(keeper(&other_recorder));
    void *block = realloc(realloc(malloc(10), 11), 1 << 20);
    REQUIRE(recorder.given == 3 && recorder.returned[HEAPSIEVE_FREED] == 2);
    REQUIRE(!realloc(block, too_much) && walked(id) == 1 && walked(0) == 0);
    free(realloc(block, 0)); // NOLINT(clang-analyzer-*): this frees too
    REQUIRE(!outstanding(&recorder) && stats_now().live_bytes == live_bytes);
    keep(malloc(5));
    REQUIRE(heapsieve_walk(id, free_while_visiting, NULL) == 1 && !outstanding(&recorder));
    block = malloc(5);
    REQUIRE(!heapsieve_remove_listener(id) && recorder.returned[HEAPSIEVE_REMOVED] == 1);
    REQUIRE(recorder.removals == 1 && heapsieve_remove_listener(id) == -ENOENT);
    REQUIRE(heapsieve_walk(id, count_data, NULL) == -ENOENT && walked(other_id) == 1);
    free(block);
    REQUIRE(!outstanding(&other_recorder) && stats_now().live_bytes == live_bytes);
}

void thinning(void) {
    static void *blocks[20000];
    int64_t id = add(keeper(&recorder));
    for (int i = 0; i < 20000; i++) blocks[i] = malloc(100);
    REQUIRE(recorder.returned[HEAPSIEVE_DROPPED] > 1000 && walked(id) == outstanding(&recorder));
    for (int i = 0; i < 20000; i++) free(blocks[i]);
    REQUIRE(recorder.returned[HEAPSIEVE_FREED] && !outstanding(&recorder));
}

static void *doomed;

// A free in here is put off, like one in a signal handler that has interrupted the library.
static void *free_and_allocate(size_t bytes) {
    free(doomed);
    REQUIRE(heapsieve_start() == -EBUSY);
    return malloc(bytes);
}

void deferred(void) {
    add(keeper(&recorder));
    doomed = malloc(10);
    keep(heapsieve_pool_chunk(free_and_allocate, 1000));
    REQUIRE(outstanding(&recorder) == 1);
    churn(1, 1);
    REQUIRE(recorder.returned[HEAPSIEVE_FREED] == 2 && !outstanding(&recorder));
}

SITE static void *meddle(void *context, const struct heapsieve_sample *sample) {
    static volatile double one = 1, three = 3;
    REQUIRE(one / three > 0.33333333333333331); // rounded upwards
    keep(malloc(333));
    REQUIRE(!heapsieve_mark("inside") && walked(own_id) == recorder.given);
    if (recorder.given == 4) REQUIRE(!heapsieve_remove_listener(own_id));
    errno = ERANGE;
    return give(context, sample);
}

void busy_callbacks(void) {
    struct heapsieve_listener listener = keeper(&recorder);
    listener.on_sample = meddle;
    own_id = add(listener);
    fesetround(FE_UPWARD);
    errno = EDOM;
    for (int i = 0; i < 10; i++) keep(malloc(8));
    REQUIRE(errno == EDOM && recorder.returned[HEAPSIEVE_REMOVED] == 5 && recorder.removals == 1);
}

static sem_t has_entered, may_leave;

static void *linger(void *context, const struct heapsieve_sample *sample) {
    if (sample->bytes == 777) REQUIRE(!sem_post(&has_entered) && !sem_wait(&may_leave));
    return give(context, sample);
}

static void *allocate_777(void *unused) {
    keep(malloc(777));
    return unused;
}

void in_flight(void) {
    pthread_t thread;
    sem_init(&has_entered, 0, 0);
    sem_init(&may_leave, 0, 0);
    struct heapsieve_listener listener = keeper(&recorder);
    listener.on_sample = linger;
    int64_t id = add(listener);
    REQUIRE(!pthread_create(&thread, NULL, allocate_777, NULL) && !sem_wait(&has_entered));
    REQUIRE(!heapsieve_remove_listener(id) && !recorder.removals);
    REQUIRE(!sem_post(&may_leave) && !pthread_join(thread, NULL) && recorder.removals == 1);
}

static volatile pid_t child = -1;

static void *fork_once(void *context, const struct heapsieve_sample *sample) {
    if (child < 0) child = fork();
    return give(context, sample);
}

void forks(void) {
    struct heapsieve_listener listener = keeper(&recorder);
    listener.on_sample = fork_once;
    int64_t id = add(listener);
    REQUIRE(!heapsieve_set_interval(HEAPSIEVE_EXACT));
    churn(3, 10);
    if (!child) {
        REQUIRE(recorder.given == 1 && outstanding(&recorder) == 1 &&
                add(keeper(&other_recorder)) != id);
        churn(2, 10);
        REQUIRE(other_recorder.given == 2 && heapsieve_remove_listener(id) == -ENOENT);
        _exit(0);
    }
    int status;
    REQUIRE(wait(&status) == child && !status && recorder.given == 3 && !outstanding(&recorder));
}

enum { THREADS = 3, ROUNDS = 300, SLOTS = 64 };

static bool is_over;

// Through a pool too, since ThreadSanitizer has malloc to itself.
static void *work(void *unused) {
    char pool[SLOTS] = {0};
    for (unsigned i = 0; !__atomic_load_n(&is_over, __ATOMIC_RELAXED); i++) {
        char *object = &pool[i * 7 % SLOTS];
        heapsieve_pool_freed(object);
        heapsieve_pool_allocated(object, 100);
        free(realloc(malloc(50), 500));
    }
    heapsieve_pool_cleared(pool, sizeof pool);
    return unused;
}

static void check_open(void *context, const struct heapsieve_sample *sample) {
    REQUIRE(sample->count >= 1 && !((struct recorder *)context)->removals);
}

static void check_size(void *context, uint64_t bytes) {
    REQUIRE(bytes && !((struct recorder *)context)->removals);
}

// A call gives up if the thread that has the library's lock is kept from its processor.
#define UNTIL_NOT_BUSY(call)                            \
    ({                                                  \
        int64_t result;                                 \
        while ((result = (call)) == -EBUSY) usleep(50); \
        result;                                         \
    })

void races(void) {
    static struct recorder all[ROUNDS];
    pthread_t threads[THREADS];
    for (int i = 0; i < THREADS; i++) REQUIRE(!pthread_create(&threads[i], NULL, work, NULL));
    for (int i = 0; i < ROUNDS; i++) {
        struct heapsieve_listener listener = keeper(&all[i]);
        listener.on_inspect = check_open;
        listener.step_bytes = 300;
        listener.on_increase = listener.on_decrease = check_size;
        while (i >= 8 && !__atomic_load_n(&all[i - 8].removals, __ATOMIC_ACQUIRE)) usleep(50);
        int64_t id = UNTIL_NOT_BUSY(heapsieve_add_listener(&listener));
        REQUIRE(id > 0);
        heapsieve_set_interval(i % 2 ? HEAPSIEVE_EXACT : 200);
        while (ADD(all[i].given, 0) < 20) usleep(50);
        long count = 0;
        REQUIRE(!UNTIL_NOT_BUSY(heapsieve_walk(id, count_data, &count)));
        REQUIRE(!UNTIL_NOT_BUSY(heapsieve_remove_listener(id)));
    }
    __atomic_store_n(&is_over, true, __ATOMIC_RELAXED);
    for (int i = 0; i < THREADS; i++) pthread_join(threads[i], NULL);
    for (int i = 0; i < ROUNDS; i++) REQUIRE(all[i].removals == 1);
}
