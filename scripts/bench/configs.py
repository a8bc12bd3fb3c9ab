"""The ways in which a workload is run: an allocator, with or without a profiler."""

import math
from dataclasses import dataclass, field, replace
from pathlib import Path

JEMALLOC = "libjemalloc.so.2"
TCMALLOC = "libtcmalloc.so.4"
MAX_RATE, DEFAULT_MAX_RATE = "HEAPSIEVE_MAX_RATE", "8000"


@dataclass(frozen=True)
class Config:
    name: str
    baseline: str | None = None  # the same allocator, bare
    preload: tuple[str, ...] = ()
    environment: dict[str, str] = field(default_factory=dict)
    wrapper: tuple[str, ...] = ()
    leaves: str | None = None  # a file that proves that the profiler ran
    slow: bool = False  # records every block, so it gets few rounds and a time limit
    talks: bool = False  # prints messages of its own
    reads_stats: bool = False  # each run brings the counts of its profile
    slowed_rate: dict[str, str] = field(default_factory=dict)  # for real programs alone

    def slowed(self, times: float) -> "Config":
        """Cuts the budget of samples a second, so that it buys as many as at full speed."""
        if self.environment.get("HEAPSIEVE_INTERVAL") != "auto":
            return self
        rate = math.ceil(int(self.environment.get(MAX_RATE, DEFAULT_MAX_RATE)) / times)
        return replace(self, slowed_rate={MAX_RATE: str(rate)})


def all_configs(build: Path, settings: dict[str, str]) -> dict[str, Config]:
    """`settings` are further variables for every run of heapsieve."""
    library, shim = str(build / "libheapsieve.so"), str(build / "bench/libforward.so")

    def ours(name: str, interval: str, baseline: str, below: tuple[str, ...]) -> Config:
        environment = {"HEAPSIEVE_INTERVAL": interval, **settings}
        return Config(name, baseline, (library, *below), environment,
                      leaves="heapsieve.*.heap", slow=interval == "exact")

    def over(baseline: str, prefix: str, *below: str) -> list[Config]:
        return [
            Config(prefix + "floor", baseline, (shim, *below)),
            ours(prefix + "512K", "512K", baseline, below),
            ours(prefix + "default", "auto", baseline, below),
            ours(prefix + "exact", "exact", baseline, below),
        ]

    configs = [
        Config("bare"),
        Config("bare-again", "bare"),
        *over("bare", ""),
        ours("1G", "1G", "bare", ()),
        ours("every-block", "1", "bare", ()),
        Config("heaptrack", "bare", wrapper=("heaptrack", "-o", "heaptrack"),
               leaves="heaptrack.*", slow=True, talks=True),
        Config("tracemalloc", "bare", environment={"PYTHONTRACEMALLOC": "1"}, slow=True),
        Config("memray", "bare", leaves="memray.bin", slow=True),
        Config("memray-pools", "bare", leaves="memray.bin", slow=True),
        Config("jemalloc", preload=(JEMALLOC,)),
        *over("jemalloc", "jemalloc-", JEMALLOC),
        Config("jemalloc-prof", "jemalloc", (JEMALLOC,), {"MALLOC_CONF": "prof:true"}),
        Config("jemalloc-prof-every-block", "jemalloc", (JEMALLOC,),
               {"MALLOC_CONF": "prof:true,lg_prof_sample:0"}),
        Config("tcmalloc", preload=(TCMALLOC,)),
        Config("gperftools", "tcmalloc", (TCMALLOC,), {"HEAPPROFILE": "gperftools"},
               leaves="gperftools*.heap", slow=True, talks=True),
    ]
    return {config.name: config for config in configs}
