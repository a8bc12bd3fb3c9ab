"""Usage: move_headers.py FILE GAP. Moves an ELF file's program headers to a new last segment, whose
address is GAP bytes past its offset. BOLT leaves no gap, and patchelf may."""

import struct
import sys
from pathlib import Path

ROW = struct.Struct("<IIQQQQQQ")
LOAD, PHDR, READABLE, PAGE = 1, 6, 4, 65536

path = Path(sys.argv[1])
data = bytearray(path.read_bytes())
(start,), (count,) = struct.unpack_from("<Q", data, 32), struct.unpack_from("<H", data, 56)
rows = list(ROW.iter_unpack(data[start : start + count * ROW.size]))
offset = -(-max(len(data), *(row[3] + row[6] for row in rows)) // PAGE) * PAGE
address, size = offset + int(sys.argv[2]), (count + 2) * ROW.size
place = (READABLE, offset, address, address, size, size)
rows = [(PHDR, *place, 8), *rows, (LOAD, *place, PAGE)]
struct.pack_into("<Q", data, 32, offset)
struct.pack_into("<H", data, 56, len(rows))
path.write_bytes(data.ljust(offset, b"\0") + b"".join(ROW.pack(*row) for row in rows))
