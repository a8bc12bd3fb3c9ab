#!/usr/bin/env bash
# Regroups records, then compresses on a pool of processes and a pool of threads.
profiled python3 "$SOURCE/scripts/workloads/records.py" 2 20000
profiled python3 - <<'PYTHON'
import hashlib, lzma, multiprocessing, multiprocessing.pool

def digest(n: int) -> str:
    text = " ".join(str(i * n) for i in range(20000))
    return hashlib.sha256(lzma.compress(text.encode(), preset=1)).hexdigest()

for kind in multiprocessing.get_context("fork").Pool, multiprocessing.pool.ThreadPool:
    with kind(2) as pool:
        print(pool.map(digest, range(12)))
PYTHON
