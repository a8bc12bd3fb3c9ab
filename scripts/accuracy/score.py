"""What one run got right and wrong."""

from dataclasses import dataclass, field

from .product import Json

KIB, MIB = 1 << 10, 1 << 20
SURELY_SAMPLED = 4 * MIB  # at 512 KiB a sample, missed once in 3,000 runs
VIEWS = ("peak", "live", "total", "temporary")
UNITS = {"bytes": "bytes", "count": "blocks"}  # as the report names them, and as the tables do
FIGURES = [(view, unit) for view in VIEWS for unit in UNITS]


@dataclass(frozen=True)
class Check:
    scope: str  # "totals" or "sites"
    view: str
    unit: str
    holds: bool | None  # None if the report has no interval
    detail: str  # of a miss


@dataclass(frozen=True)
class Leaks:
    is_leaking: bool
    is_due: bool  # it has a leak, and one large enough to be found
    is_named: bool
    is_doubted: bool  # the leak is listed, but with no firm verdict
    accused: list[str]
    doubted: list[str]  # healthy sites that are listed with no firm verdict
    limit: int
    status: int


@dataclass
class Score:
    group: str  # a family or a program
    seed: int
    checks: list[Check] = field(default_factory=list)
    peak_ratio: float | None = None  # for a large heap only
    intervals: list[tuple[float, int]] = field(default_factory=list)  # bytes, from so many samples
    leaks: Leaks | None = None
    was_stalled: bool = False

    def check(self, scope: str, name: str, figure: tuple[str, str], reported: Json,
              truth: tuple[float, float]) -> None:
        """The truth is a range. A site that has none of a view, and is given none, proves nothing."""
        view, unit = figure
        if scope == "sites" and not truth[0] and not reported[unit]:
            return
        low, high = reported.get(f"{unit}_low"), reported.get(f"{unit}_high")
        holds = None if low is None or high is None else low <= truth[1] and truth[0] <= high
        detail = "" if holds else f"{name}, {view} {UNITS[unit]}: {low} to {high} for {truth[0]:.0f}"
        self.checks.append(Check(scope, view, unit, holds, detail))

    def note_absent(self, name: str, total_bytes: float) -> None:
        """A site that no sample hit has no interval. That is a miss if it could hardly be chance."""
        if total_bytes >= SURELY_SAMPLED:
            self.checks.append(Check("sites", "total", "bytes", False,
                                     f"{name} allocated {total_bytes:.0f} and is not in the report"))

    def note_peak(self, report: Json, truth: float) -> None:
        if truth >= 10 * MIB:
            self.peak_ratio = report["totals"]["peak_bytes"] / truth
