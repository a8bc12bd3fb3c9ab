// Checks that `syscall` and `prctl` reach the kernel with their arguments, and come back with its
// answer. A filter refuses each call with an error of its own if every bit has arrived.
#include "tests/sandbox/filter.h"

#include <errno.h>
#include <sys/mman.h>
#include <unistd.h>

enum { ARRIVED = EDOTDOT, OPTION = 0x7654321 };

static const uint64_t words[] = {OPTION,
                                 0x1111111122222222,
                                 0x3333333344444444,
                                 0x5555555566666666,
                                 0x7777777788888888,
                                 0x99999999aaaaaaaa};

static void expect(struct filter *filter, long number, int arguments) {
    int left = 2 * arguments;
    test_word(filter, offsetof(struct seccomp_data, nr), BPF_JEQ, (uint32_t)number,
              (uint8_t)(2 * left + 1));
    for (int half = 0; left--; half++)
        test_word(filter, argument_offset(0) + (size_t)half * sizeof(uint32_t), BPF_JEQ,
                  (uint32_t)(words[half / 2] >> half % 2 * 32), (uint8_t)(2 * left + 1));
    emit(filter, BPF_RET | BPF_K, SECCOMP_RET_ERRNO | ARRIVED, 0);
}

static long call_with(long number, uint64_t last) {
    return syscall(number, words[0], words[1], words[2], words[3], words[4], last);
}

int main(void) {
    static struct filter filter;
    expect(&filter, SYS_getppid, 6);
    expect(&filter, SYS_seccomp, 6);
    expect(&filter, SYS_prctl, 5);
    struct sock_fprog *program = otherwise(&filter, ALLOW);
    errno = EDOM;
    install(program);
    REQUIRE(errno == EDOM);

    REQUIRE(call_with(SYS_getppid, 0) == getppid() && errno == EDOM);
    REQUIRE(prctl(PR_GET_SECCOMP) == SECCOMP_MODE_FILTER && errno == EDOM);
    char *page = (char *)syscall(SYS_mmap, NULL, 1L, (long)PROT_READ,
                                 (long)(MAP_PRIVATE | MAP_ANONYMOUS), -1L, 0L);
    REQUIRE(page != MAP_FAILED && *page == 0 && errno == EDOM);

    const long numbers[] = {SYS_getppid, SYS_seccomp, SYS_prctl};
    for (size_t i = 0; i < sizeof numbers / sizeof *numbers; i++) {
        errno = 0;
        REQUIRE(call_with(numbers[i], words[5]) == -1 && errno == ARRIVED);
    }
    REQUIRE(prctl(OPTION, words[1], words[2], words[3], 0L) == -1 && errno == EINVAL);
    REQUIRE(prctl(OPTION, words[1], words[2], words[3], words[4]) == -1 && errno == ARRIVED);
    return 0;
}
