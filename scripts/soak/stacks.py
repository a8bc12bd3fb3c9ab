"""Counts the samples whose stacks reach their thread's entry point."""

import json
import re
import subprocess
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from .programs import Failure

# The unwinder's word is not enough: one of the last frames must be where a thread begins, or
# where the loader begins before it runs constructors.
ENTRY = re.compile(r"__libc_start_main|start_thread|clone3?$")
LOADER = re.compile(r"/ld-linux[^/]*$")
ENTRY_FRAMES = 2
FRAME_START = b'{"function": '


@dataclass
class Shares:
    samples: int = 0
    whole: int = 0
    native: int = 0  # with no frame in JIT code
    native_whole: int = 0
    breaks: Counter[str] = field(default_factory=Counter)  # where the other native stacks end


def outer_part(line: bytes) -> Any:
    """A site with only its last frames. Parsing them all would take most of the soak's time."""
    frames = line.rsplit(FRAME_START, ENTRY_FRAMES)[1:]
    text = b'{"frames": [' + FRAME_START + FRAME_START.join(frames) if frames else line
    return json.JSONDecoder().raw_decode(text.decode().lstrip())[0]


def reaches_entry(site: Any) -> bool:
    return site["stack"] == "whole" and any(
        ENTRY.match(frame["function"] or "") or LOADER.search(frame["module"] or "")
        for frame in site["frames"])


def describe_end(site: Any) -> str:
    if not site["frames"]:
        return f"[{site['stack']}]"
    last = site["frames"][-1]
    return f"{last['function'] or last['module'] or ''}@{last['offset']:#x} [{site['stack']}]"


def add(shares: Shares, site: Any, in_jit: bool) -> None:
    samples, whole = site["total"]["samples"], reaches_entry(site)
    shares.samples += samples
    shares.whole += samples * whole
    if not in_jit:
        shares.native += samples
        shares.native_whole += samples * whole
        if not whole:
            shares.breaks[describe_end(site)] += samples


def count(heapsieve: Path, profiles: Path, uses_jit: bool) -> Shares:
    """Without a JIT compiler, a frame outside every file is a wrong step and excuses nothing."""
    shares = Shares()
    with subprocess.Popen([heapsieve, "report", "--format", "json", profiles],
                          stdout=subprocess.PIPE, bufsize=1 << 20) as report:
        for line in report.stdout or ():  # one site a line
            if line.startswith(b'  {"frames": '):
                add(shares, outer_part(line), uses_jit and b'"module": null' in line)
    if report.returncode:
        raise Failure(f"the profiles in {profiles} cannot be read")
    return shares
