#!/usr/bin/env bash
# Compiles, assembles and links a program that uses the standard containers.
cat >sum.cpp <<'CPP'
#include <cstdio>
#include <map>
int main() {
    std::map<int, long> sums;
    for (int i = 0; i < 1000; i++) sums[i % 7] += i;
    std::printf("%ld\n", sums[3]);
}
CPP
profiled g++ -O2 -frandom-seed=1 sum.cpp -o sum
cksum sum
./sum
