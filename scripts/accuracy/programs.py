"""The real programs. Each is one process, works for a moment, and comes from Debian."""

from dataclasses import replace

from bench import workloads
from bench.workloads import SOURCES, Workload

APPEND = """
def build():
    text = ""
    for i in range(4000):
        text += str(i % 10) * 4000
    return text
print(len(build()))
"""
PERL = r"""
my %index;
push @{$index{"key" . $_ * 7919 % 20011}}, "x" x (20 + $_ % 200) for 1 .. 70000;
print length(join ",", map { uc join "", @{$index{$_}} } sort keys %index), "\n";
"""
TCL = """
for {set i 0} {$i < 40000} {incr i} {dict lappend index [expr {$i % 997}] [string repeat x [expr {$i % 900}]]}
puts [string length [join [lsort [dict values $index]]]]
"""
JQ = '[range(25000) | {id: ., tag: "t\\(. % 97)"}] | group_by(.tag) | map(tojson) | add | length'
CMAKE = """
foreach(i RANGE 6000)
  string(REPEAT "${i};" 40 row)
  list(REVERSE row)
  set(row_${i} "${row}")
endforeach()
"""
NODE = """
const kept = [];
for (let i = 0; i < 1500; i++) kept.push(Buffer.alloc(9000 + i * 7919 % 20011, i));
console.log(Buffer.concat(kept).length);
"""


def python(*arguments: str) -> Workload:
    base = workloads.python("tiny")
    return replace(base, command=(base.command[0], *arguments))


def all_programs() -> dict[str, tuple[str, Workload]]:
    """By name: the language that it runs or is written in, and the work."""
    def run(*command: str, stdin: str = "", **environment: str) -> Workload:
        return Workload(command[0], command, environment, stdin)

    lines = "".join(f"order {i} of customer c{i * 7919 % 20011}\n" for i in range(20000))
    return {
        "sqlite": ("C", workloads.sqlite_orders(40_000)),
        "jq": ("C", run("jq", "-n", JQ)),
        "compiler": ("C++", workloads.compiler("tiny")),
        "cmake": ("C++", run("cmake", "-P", "stdin", stdin=CMAKE)),
        "python": ("Python", python(str(SOURCES / "records.py"), "1", "15000")),
        "python-append": ("Python", python("-c", APPEND)),
        "perl": ("Perl", run("perl", "-e", PERL, PERL_HASH_SEED="0", PERL_PERTURB_KEYS="0")),
        "lua": ("Lua", workloads.lua("tiny")),
        "tcl": ("Tcl", run("tclsh", "stdin", stdin=TCL)),
        "ripgrep": ("Rust", run("rg", "-j1", "-c", r"\w{5} \d+ \w+ \w{8} \w{1,20}7\b", "stdin",
                                stdin=lines)),
        "node": ("JavaScript", run("node", "--predictable", "--single-threaded", "-e", NODE)),
        "java": ("Java", run("java", "-Xint", "-XX:+UseSerialGC", "-XX:-UsePerfData",
                             "--list-modules")),
    }
