#!/usr/bin/env bash
# Commits a growing tree, repacks it on two threads, clones it and reads its history.
export GIT_{AUTHOR,COMMITTER}_{NAME=soak,EMAIL=soak@example.invalid,DATE=2020-01-01T00:00:00Z}
profiled git init -q -b main tree
for round in {1..12}; do
    for file in {1..40}; do seq "$file" "$round" 20000 >"tree/$file"; done
    profiled git -C tree add .
    profiled git -C tree commit -q -m "Round $round"
done
profiled git -C tree -c pack.threads=2 gc -q
profiled git clone -q --no-local tree copy
profiled git -C copy fsck --no-progress
profiled git -C copy log --patch -3 | cksum
profiled git -C copy blame 7 | cksum
rm -rf tree copy
