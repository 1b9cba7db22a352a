"""Measurements as lines for the terminal, and as a Markdown table."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from benchmarks.features import SIZES
from benchmarks.measure import Measurement

MAX_GROWTH = 12


class Row(NamedTuple):
    """`count` is how many items it worked through, or 0."""

    feature: str
    run: str
    size: str
    input: str
    count: int
    measured: Measurement

    def line(self) -> str:
        m = self.measured
        cpu = "" if m.cpu is None else f"{m.cpu:.2f} s CPU"
        return (
            f"{self.feature:24}{self.run:32}{self.input:34}{_time(m.seconds):>9}{cpu:>14}"
            f"{m.megabytes:7,.0f} MB{_share(m):>5}  {_notes(self)}"
        ).rstrip()


def markdown(rows: Sequence[Row]) -> str:
    """A line for each way to run a feature. What follows the times is for its largest size."""
    sizes = [size for size in SIZES if any(row.size == size for row in rows)]
    columns = ["Feature", "Through", "Largest input", *map(str.title, sizes), "Peak memory"]
    columns += ["In the encoder", "Large over usual: time, memory", "Notes"]
    lines = [columns, ["---"] * len(columns), *_lines(rows, sizes)]
    return "".join(f"| {' | '.join(cells)} |\n" for cells in lines)


def _lines(rows: Sequence[Row], sizes: Sequence[str]) -> Iterator[list[str]]:
    runs: dict[tuple[str, str], dict[str, Row]] = {}
    for row in rows:
        runs.setdefault((row.feature, row.run), {})[row.size] = row
    for (feature, run), by_size in runs.items():
        *_, last = by_size.values()
        m, notes = last.measured, _notes(last)
        ours = runs.get((feature, "python"), {}).get(last.size)
        if ours and run.startswith("peer"):
            notes += f"; {m.seconds / ours.measured.seconds:.2f} times our time from Python"
        times = [_time(by_size[s].measured.seconds) if s in by_size else "" for s in sizes]
        figures = [f"{m.megabytes:,.0f} MB", _share(m), _growth(by_size), notes]
        yield [f"`{feature}`", run.removeprefix("peer "), last.input, *times, *figures]


def _growth(by_size: dict[str, Row]) -> str:
    if not {"usual", "large"} <= by_size.keys():
        return ""
    usual, large = by_size["usual"].measured, by_size["large"].measured
    ratios = large.seconds / usual.seconds, large.megabytes / usual.megabytes
    return ", ".join(
        f"**{ratio:.1f}, over {MAX_GROWTH}**" if ratio > MAX_GROWTH else f"{ratio:.1f}"
        for ratio in ratios
    )


def _notes(row: Row) -> str:
    speed = 0 if row.measured.is_median else row.count / row.measured.seconds
    rate = f"{speed:,.{int(speed < 10)}f} a second" if speed else ""
    return "; ".join(filter(None, [rate, row.measured.note]))


def _share(measured: Measurement) -> str:
    return f"{measured.encoder:.0%}" if measured.encoder else ""


def _time(seconds: float) -> str:
    return f"{1000 * seconds:.3g} ms" if seconds < 0.1 else f"{seconds:.{1 + (seconds < 10)}f} s"
