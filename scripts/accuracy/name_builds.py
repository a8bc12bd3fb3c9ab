"""The builds whose frames are judged. Each is a shell script that leaves `app`, which we read, and
`truth`, the same code in a form that llvm-symbolizer reads rightly."""

from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent.parent
SOURCES = ROOT / "scripts/workloads/names"
LINKERS = ("bfd", "gold", "lld")
SAME = "cp app truth"


@dataclass(frozen=True)
class Build:
    group: str
    name: str
    script: str
    folds: bool = False  # so an address may belong to several functions


# What is done to the linked program.
PACKINGS = {
    "zlib": "objcopy --compress-debug-sections=zlib app",
    "zdebug": "objcopy --compress-debug-sections=zlib-gnu app",
    "zstd": "objcopy --compress-debug-sections=zstd app",
    "debuglink": "objcopy --only-keep-debug app app.dbg; objcopy -S --add-gnu-debuglink=app.dbg app",
    "no-aranges": "objcopy -R .debug_aranges app",
}
DWZ = {
    "dwz": "cp app twin; dwz -m common app twin",
    "debug_sup": "cp app twin; dwz --dwarf-5 -m common app twin",
}


def compiled(compiler: str, flags: str) -> str:
    command = f"{compiler} -O2 -g -I{ROOT} {flags} -c"
    units = [f"{SOURCES}/main.c", f"{SOURCES}/other.c"]
    if "++" in compiler:
        units = [f"-xc++ {unit}" for unit in units] + [
            f"{SOURCES}/containers.cpp", f"-Dcontainers=again {SOURCES}/containers.cpp -o twice.o"]
    return "; ".join(f"{command} {unit}" for unit in units)


def builds_of(compiler: str) -> list[Build]:
    builds = []

    def add(name: str, flags: str, linking: str = "", then: str = SAME) -> None:
        script = f"{compiled(compiler, flags)}; {compiler} -O2 {flags} {linking} *.o -o app; {then}"
        builds.append(Build(compiler, f"{compiler} {name}", script, "--icf" in linking))

    for version in ("dwarf-4", "dwarf-5"):
        for linker in LINKERS:
            use = f"-fuse-ld={linker}"
            plain = f"{compiler} {use} *.o -o truth"
            sections = f"-g{version} -ffunction-sections"
            add(f"{version} {linker}", f"-g{version}", use)
            add(f"{version} {linker} gc-sections", sections, f"{use} -Wl,--gc-sections", plain)
            if linker != "bfd":
                add(f"{version} {linker} icf", sections, f"{use} -Wl,--icf=all", plain)
        split = f"-g{version} -gsplit-dwarf"
        # llvm-symbolizer 14 misplaces inlined calls in split units.
        whole = f"{compiled(compiler, f'-g{version}')}; {compiler} *.o -o truth"
        add(f"{version} dwo", split, then=f"mkdir whole; cd whole; {whole}; mv truth ..")
        # dwp knows only DWARF 4, and llvm-dwp 14 only clang's DWARF 5.
        if compiler.startswith("clang") or version == "dwarf-4":
            packer = "llvm-dwp" if compiler.startswith("clang") else "dwp"
            add(f"{version} dwp", split, then=f"{packer} -e app -o app.dwp; rm *.dwo; {whole}")
    add("O0 no-pie", "-O0", "-no-pie")
    add("g1", "-g1")
    add("dwarf64", "-gdwarf-5 -gdwarf64")
    add("lto", "-flto", "-fuse-ld=lld" if compiler.startswith("clang") else "")
    for name, packing in PACKINGS.items():
        add(name, "", then=f"{SAME}; {packing}")
    for name, packing in DWZ.items():  # dwz does not read clang's DWARF 5
        add(name, "-gdwarf-4" if compiler.startswith("clang") else "", then=f"{SAME}; {packing}")
    return builds


def rust_builds() -> list[Build]:
    variants = {
        "debug": "-g",
        "release": "-O -g",
        "line-tables": "-O -C debuginfo=line-tables-only",
        "v0 lto": "-O -g -C symbol-mangling-version=v0 -C lto",
        "dwo": "-O -g -C split-debuginfo=unpacked",
        "dwp": "-O -g -C split-debuginfo=packed",
    }
    return [Build("rustc", f"rustc {name}",
                  f"rustc {flags} {ROOT}/scripts/workloads/leaks.rs -o app; ln -s app truth; "
                  "ln -s app.dwp truth.dwp")
            for name, flags in variants.items()]


def packaged(packages: str, path: str) -> str:
    """Unpacks a file and its debug file, since installing them might upgrade the system's own."""
    return (f"apt-get -qq -o APT::Sandbox::User=$(id -un) download {packages}; "
            f"for p in *.deb; do dpkg -x $p root; done; cp root/{path} app; ln -s app truth; "
            "id=$(readelf -n app | sed -n 's/.*Build ID: ..//p'); "
            "find root -name $id.debug -exec cp {} . ';' -exec cp {} app.dbg ';'")


def library_builds() -> list[Build]:
    scripts = {
        "libc": packaged("libc6 libc6-dbg", "lib/*/libc.so.6"),
        "libm": packaged("libc6 libc6-dbg", "lib/*/libm.so.6"),
        "libstdc++": packaged("libstdc++6-12-dbg", "usr/lib/*/debug/libstdc++.so.6"),
        "libasan": packaged("libasan8", "usr/lib/*/libasan.so.8"),
        "python3": packaged("python3.11-minimal python3.11-dbg", "usr/bin/python3.11"),
    }
    return [Build(name, f"library {name}", script) for name, script in scripts.items()]


BUILDS = [build for compiler in ("gcc", "clang", "g++", "clang++")
          for build in builds_of(compiler)] + rust_builds() + library_builds()
