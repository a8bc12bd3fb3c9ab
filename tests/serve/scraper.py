#!/usr/bin/env python3
"""scraper.py PROFILE STATE: takes in a pprof profile under the rules that docs/serve.md cites.

It fails where Parca, Pyroscope or Alloy would refuse the profile, or Alloy would find a negative
allocation. Otherwise it prints the bytes allocated since the scrape in STATE, and the live bytes.
"""

import gzip
import json
import sys
import time
from collections import Counter, defaultdict
from pathlib import Path


class Message:
    """A message of Protocol Buffers, by field number."""

    def __init__(self, data: bytes) -> None:
        self.numbers: dict[int, int] = defaultdict(int)
        self.parts: dict[int, list[bytes]] = defaultdict(list)
        at = 0
        while at < len(data):
            tag, at = varint(data, at)
            value, at = varint(data, at)
            if tag & 7 == 2:
                self.parts[tag >> 3].append(data[at:at + value])
                at += value
            else:
                self.numbers[tag >> 3] = value

    def messages(self, field: int) -> list["Message"]:
        return [Message(part) for part in self.parts[field]]

    def packed(self, field: int) -> list[int]:
        data, at, values = b"".join(self.parts[field]), 0, []
        while at < len(data):
            value, at = varint(data, at)
            values.append(value)
        return values


def varint(data: bytes, at: int) -> tuple[int, int]:
    value = shift = 0
    while data[at] & 0x80:
        value |= (data[at] & 0x7F) << shift
        at, shift = at + 1, shift + 7
    return value | data[at] << shift, at + 1


def check_form(profile: Message) -> None:
    for field in (3, 4, 5):  # mappings, locations and functions
        ids = [item.numbers[1] for item in profile.messages(field)]
        assert ids == list(range(1, len(ids) + 1)), "ids are out of order"
    assert len(profile.parts[1]) == 4, "Alloy has room for four values"
    assert len(profile.parts[2]) <= 16000, "too many samples"
    assert abs(profile.numbers[9] / 1e9 - time.time()) < 60, "its time is not now"


def main() -> None:
    data, state = gzip.decompress(Path(sys.argv[1]).read_bytes()), Path(sys.argv[2])
    assert len(data) <= 4 << 20, "too large"
    profile = Message(data)
    check_form(profile)
    strings = [part.decode() for part in profile.parts[6]]
    addresses = [location.numbers[3] for location in profile.messages(4)]
    allocated: Counter[str] = Counter()
    live = 0
    for sample in profile.messages(2):
        labels = sorted((strings[label.numbers[1]], strings[label.numbers[2]], label.numbers[3])
                        for label in sample.messages(3))
        key = str(([addresses[number - 1] for number in sample.packed(1)], labels))
        assert key not in allocated, "two samples look the same"
        _, allocated[key], _, live_bytes = sample.packed(2)
        live += live_bytes
    before: dict[str, int] = json.loads(state.read_text()) if state.exists() else {}
    changes = [value - before.get(key, 0) for key, value in allocated.items()]
    assert min(changes, default=0) >= 0, "a counter ran backwards"
    state.write_text(json.dumps({**before, **allocated}))
    print(sum(changes), live, end="")


if __name__ == "__main__":
    main()
