"""Writes a core of a few pages, with a little of everything that a scan reads."""

import struct
import subprocess
import sys

MODULE, HEAP, STACK, PAGE = 0x10000, 0x20000, 0x30000, 4096
RUNNING, ENDED = STACK + 0x400, STACK + 0x1400

# It is named as the loader, so its data leads to the link map and to the list of threads.
SOURCE = f"""
extern long _r_debug[], vtable[], info[], meta[];
__thread long local = 1;
long _r_debug[] = {{1, {HEAP + 0x800}}}, stacks = {ENDED + 704};
long globals[] = {{{HEAP}, (long)(vtable + 2)}};
long vtable[] = {{0, (long)info}}, info[] = {{(long)(meta + 2), (long)"3Box"}};
long meta[] = {{0, (long)(meta + 2), 0, (long)"N10__cxxabiv117__class_type_infoE"}};
void _start(void (*call)(long *)) {{ long a[4]; call(a); call(&local); }}
"""


def words(*values: int) -> bytes:
    return struct.pack(f"<{len(values)}Q", *values)


def note(kind: int, body: bytes) -> bytes:
    return struct.pack("<3I8s", 5, len(body), kind, b"CORE") + body + bytes(-len(body) % 4)


def placed(size: int, parts: dict[int, bytes]) -> bytes:
    memory = bytearray(size)
    for offset, part in parts.items():
        memory[offset : offset + len(part)] = part
    return bytes(memory)


def descriptor(address: int, tid: int, state: int) -> bytes:
    head = words(address, HEAP + 0x10, address)
    block = words(address - 0x400, PAGE, 16)
    return placed(2304, {0: head, 704: words(ENDED + 704, 0, tid), 776: words(state), 1680: block})


def main() -> None:
    linking = f"-Wl,--no-as-needed,-z,noseparate-code,-z,norelro,-Ttext-segment={MODULE:#x}"
    command = f"cc -xc - -O1 -nostdlib -fno-pie -no-pie -rdynamic {linking} -lc -s -o small_core.elf"
    subprocess.run(command.split(), input=SOURCE, text=True, check=True)
    with open("small_core.elf", "rb") as file:
        elf = file.read()[:PAGE].ljust(PAGE, b"\0")
    (entry,), (count,) = struct.unpack_from("<Q", elf, 24), struct.unpack_from("<H", elf, 56)
    headers = {h[0]: h for h in struct.iter_unpack("<2I6Q", elf[64 : 64 + 56 * count])}
    dynamic, tls = headers[2], headers[7]
    link_map = words(0, 0, dynamic[3], 0, tls[3], tls[5], tls[6], tls[7], 0, 8, 1)
    vtable = elf[elf.index(words(HEAP), tls[2]) + 8 :][:8]
    heap = placed(PAGE, {0: vtable, 0x800: link_map})
    threads = {0x400: descriptor(RUNNING, 7, 0), 0x1400: descriptor(ENDED, 0, 0x10)}
    stack = placed(2 * PAGE, {0x100: words(*[entry + 20] * 40), 0x3F8: words(HEAP), **threads})
    registers = {32: words(7), 240: words(entry), 264: words(STACK + 0x100), 280: words(RUNNING)}
    files = words(2, PAGE, MODULE, MODULE + PAGE, 0, MODULE + PAGE, MODULE + 2 * PAGE, 0)
    notes = note(1, placed(336, registers)) + note(2, bytes(512))
    notes += note(3, placed(136, {24: words(7), 40: b"small"})) + note(6, words(9, entry))
    notes += note(0x46494C45, files + b"/ld-linux\0" * 2)
    parts = [(4, 0, 0, notes), (1, 5, MODULE, elf), (1, 6, MODULE + PAGE, elf)]
    parts += [(1, 6, HEAP, heap), (1, 6, STACK, stack)]
    core = struct.pack("<16s2HI3QI6H", b"\x7fELF\2\1\1", 4, 62, 1, 0, 64, 0, 0, 64, 56, 5, 0, 0, 0)
    offset = 64 + 56 * len(parts)
    for kind, protection, address, part in parts:
        core += struct.pack("<2I6Q", kind, protection, offset, address, 0, len(part), len(part), 1)
        offset += len(part)
    sys.stdout.buffer.write(core + b"".join(part[3] for part in parts))


main()
