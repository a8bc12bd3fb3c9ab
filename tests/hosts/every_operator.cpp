// Calls each of C++'s twenty operators new and delete, `rounds` times over. Each site also keeps
// one block of 640 bytes.
#include "tests/hosts/host.h"

#include <cstdint>
#include <initializer_list>
#include <new>

constexpr std::size_t size = 640;
constexpr std::align_val_t alignment{64};

SITE static void *new_plain_object() {
    return operator new(size);
}
SITE static void *new_plain_array() {
    return operator new[](size);
}
SITE static void *new_nothrow_object() {
    return operator new(size, std::nothrow);
}
SITE static void *new_nothrow_array() {
    return operator new[](size, std::nothrow);
}
SITE static void *new_aligned_object() {
    return operator new(size, alignment);
}
SITE static void *new_aligned_array() {
    return operator new[](size, alignment);
}
SITE static void *new_both_object() {
    return operator new(size, alignment, std::nothrow);
}
SITE static void *new_both_array() {
    return operator new[](size, alignment, std::nothrow);
}

static void one_round() {
    for (auto site : {new_plain_object, new_nothrow_object}) {
        operator delete(site());
        operator delete(site(), size);
        operator delete(site(), std::nothrow);
    }
    for (auto site : {new_plain_array, new_nothrow_array}) {
        operator delete[](site());
        operator delete[](site(), size);
        operator delete[](site(), std::nothrow);
    }
    for (auto site : {new_aligned_object, new_both_object}) {
        operator delete(site(), alignment);
        operator delete(site(), size, alignment);
        operator delete(site(), alignment, std::nothrow);
    }
    for (auto site : {new_aligned_array, new_both_array}) {
        operator delete[](site(), alignment);
        operator delete[](site(), size, alignment);
        operator delete[](site(), alignment, std::nothrow);
    }
}

int main(int argc, char **argv) {
    for (long rounds = argc > 1 ? atol(argv[1]) : 1; rounds > 0; rounds--) one_round();
    for (auto site : {new_plain_object, new_plain_array, new_nothrow_object, new_nothrow_array})
        keep(site());
    for (auto site : {new_aligned_object, new_aligned_array, new_both_object, new_both_array}) {
        void *block = site();
        REQUIRE(reinterpret_cast<std::uintptr_t>(block) % 64 == 0);
        keep(block);
    }
}
