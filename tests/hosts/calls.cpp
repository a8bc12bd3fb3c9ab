// The most bytes and the most calls come from different sites. usage: calls RECORDS INTS [SECONDS]
// It keeps 64 buffers of 4 MiB that it never touches, and allocates and frees RECORDS blocks of 64
// bytes and INTS of 4. With SECONDS it repeats the last two for so long.
#include "tests/hosts/host.h"

#include <array>
#include <ctime>

namespace {
void *volatile kept;
}

SITE static void make_buffers() {
    for (int i = 0; i < 64; i++) kept = new char[4 << 20];
}

SITE static void make_records(long count) {
    for (long i = 0; i < count; i++) {
        kept = new std::array<char, 64>;
        delete static_cast<std::array<char, 64> *>(kept);
    }
}

SITE static void make_ints(long count) {
    for (long i = 0; i < count; i++) {
        kept = new int;
        delete static_cast<int *>(kept);
    }
}

int main(int argc, char **argv) {
    REQUIRE(argc > 2);
    const time_t end = time(nullptr) + (argc > 3 ? strtol(argv[3], nullptr, 10) : 0);
    make_buffers();
    do {
        make_records(strtol(argv[1], nullptr, 10));
        make_ints(strtol(argv[2], nullptr, 10));
    } while (time(nullptr) < end);
    return 0;
}
