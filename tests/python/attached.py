"""Has itself attached and detached, and checks that its allocators are as they were.

usage: attached.py HEAPSIEVE plain|before|during, where the last says when tracemalloc starts.
"""

import ctypes
import os
import subprocess
import sys
import tracemalloc

PR_SET_PTRACER, ANY = 0x59616D61, ctypes.c_ulong(-1)
heapsieve, tracing = sys.argv[1:]
allocator_name = ctypes.pythonapi._PyMem_GetCurrentAllocatorName
allocator_name.restype = ctypes.c_char_p
ctypes.CDLL(None).prctl(PR_SET_PTRACER, ANY, 0, 0, 0)

before = allocator_name()
if tracing == "before":
    tracemalloc.start()
for directory in "first/", "second/":
    subprocess.run([heapsieve, "attach", str(os.getpid()), "--interval", "exact", "-o", directory],
                   check=True, stdout=subprocess.DEVNULL)
    if tracing == "during":
        tracemalloc.start()
    kept = [bytes(200) for _ in range(10_000)]
    del kept[::2]
    subprocess.run([heapsieve, "detach", str(os.getpid())], check=True, stdout=subprocess.DEVNULL)
    del kept
tracemalloc.stop()
assert before and allocator_name() == before, (before, allocator_name())
print(sys.getsizeof(bytes(200)))
