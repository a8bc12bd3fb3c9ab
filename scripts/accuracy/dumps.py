"""Reads heapsieve's profiles and jemalloc's dumps into the same terms: bytes allocated by site."""

import math
import re
import struct
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

SITE_FRAMES = 8  # stacks that agree in this many innermost frames are one site
MODULE, FRAME, SITE = 2, 3, 5  # kinds of record, as in sampler/format/layout.h
PEAK_AT = 800  # the offset of the header's peak_bytes

Frame = tuple[str, int]  # a file's name, and an offset from the start of its mapping
Site = tuple[Frame, ...]


@dataclass(frozen=True)
class Dump:
    allocated: dict[Site, float]
    peak_bytes: float = 0
    samples: float = 0


def site_of(frames: list[Frame]) -> Site:
    return tuple([f for f in frames if not f[0].startswith("libjemalloc")][:SITE_FRAMES])


def read_heapsieve(path: Path) -> Dump:
    """A report merges frames by name, so the addresses must come from the file itself."""
    data = path.read_bytes()
    at, used = struct.unpack_from("<IQ", data, 12)
    modules = {0: ""}
    stacks: dict[int, list[Frame]] = {0: []}
    allocated: dict[Site, float] = defaultdict(float)
    all_samples = 0.0
    while at < used:
        kind, words, ref = struct.unpack_from("<HHI", data, at)
        if kind == MODULE:
            name = data[at + 84:data.index(0, at + 84)].decode()
            modules[at // 8] = Path(name).resolve().name
        elif kind == FRAME:
            module, offset = struct.unpack_from("<II", data, at + 8)
            stacks[at // 8] = [(modules[module], offset), *stacks[ref][:2 * SITE_FRAMES]]
        elif kind == SITE:
            total, _, _, samples = struct.unpack_from("<4d", data, at + 40)
            allocated[site_of(stacks[ref])] += total
            all_samples += samples
        at += 8 * words
    return Dump(dict(allocated), struct.unpack_from("<d", data, PEAK_AT)[0], all_samples)


def read_jemalloc(path: Path) -> Dump:
    """Scales each stack's sums as jeprof does, by the chance of sampling its mean size."""
    heap, maps = path.read_text().split("MAPPED_LIBRARIES:")
    interval = int(heap.split()[0].removeprefix("heap_v2/"))
    mappings = [(int(start, 16), int(end, 16), Path(name).name)
                for start, end, name in re.findall(r"^(\w+)-(\w+) .* (/\S+)$", maps, re.MULTILINE)]
    starts = {name: start for start, _, name in reversed(mappings)}

    def frame(address: int) -> Frame:
        name = next((name for start, end, name in mappings if start <= address < end), "")
        return name, address - starts.get(name, 0)

    allocated: dict[Site, float] = defaultdict(float)
    for stack, blocks, size in re.findall(r"^@ (.*)\n +t\*: .*\[(\d+): (\d+)\]", heap, re.MULTILINE):
        if int(blocks):
            frames = [frame(int(word, 16) - 1) for word in stack.split()[:4 * SITE_FRAMES]]
            chance = -math.expm1(-int(size) / int(blocks) / interval)
            allocated[site_of(frames)] += int(size) / chance
    return Dump(dict(allocated))
