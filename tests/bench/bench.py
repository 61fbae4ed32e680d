"""Times Offerline beside other tools, and each format at two sizes. Prints Markdown.

$OFFERLINE names a release binary. Figures are medians, and every run's counts are checked against the feed's own.
Offerline archives the file, applies its guards and compares every field; matching is off. DuckDB and Polars compare
price and stock only.
"""

import argparse
import os
import platform
from collections.abc import Iterable, Sequence
from pathlib import Path

from formats import FORMATS
from measure import Result, Settings, measure

TOOL_NAMES = {"offerline": "Offerline", "duckdb": "DuckDB", "polars": "Polars", "dlt": "lxml + dlt"}
DEFAULT_ROWS = {"csv": 1_000_000, "yml": 200_000, "formats": 200_000}
# The larger size in the table of formats, over the smaller one.
GROWTH = 4


def print_table(title: str, header: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    print(f"\n## {title}\n")
    print(f"| {' | '.join(header)} |\n|---|{'--:|' * (len(header) - 1)}")
    for row in rows:
        print(f"| {' | '.join(row)} |", flush=True)


def compare(name: str, peers: Sequence[str], rows: int, settings: Settings) -> None:
    results = measure(["offerline", *peers], name, rows, settings)

    def figures(result: Result) -> list[float]:
        return [*result.first_load, *result.next_day]

    lines = [
        [TOOL_NAMES[tool], *map(format, figures(result), [".2f", ".2f", ".0f"] * 2)] for tool, result in results.items()
    ]
    best = map(min, zip(*(figures(results[peer]) for peer in peers), strict=True))
    ratios = (ours / theirs for ours, theirs in zip(figures(results["offerline"]), best, strict=True))
    lines.append(["Offerline / best of the others", *(f"{ratio:.2f}" for ratio in ratios)])
    header = [f"{day}: {unit}" for day in ("First load", "Next day") for unit in ("CPU s", "wall s", "peak MB")]
    print_table(f"{name.upper()}, {rows:,} rows, {results['offerline'].file_mb:.0f} MB", ["Tool", *header], lines)


def scale(names: Sequence[str], rows: int, settings: Settings) -> None:
    def line(name: str) -> list[str]:
        small, large = (measure(["offerline"], name, size, settings)["offerline"] for size in (rows // GROWTH, rows))
        cells = [name, f"{large.file_mb:.1f}"]
        for before, after in ((small.first_load, large.first_load), (small.next_day, large.next_day)):
            cells += [f"{before.cpu_secs:.2f} → {after.cpu_secs:.2f}", f"{after.cpu_secs / before.cpu_secs:.1f}×"]
        return [*cells, f"{max(large.first_load.peak_mb, large.next_day.peak_mb):.0f}"]

    header = ["Format", "MB", "First load: CPU s", "Growth", "Next day: CPU s", "Growth", "Peak MB"]
    print_table(f"Each format at {rows // GROWTH:,} and {rows:,} rows, {GROWTH}× as many", header, map(line, names))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", nargs="?", choices=DEFAULT_ROWS, help="run this part only")
    parser.add_argument("--rows", type=int, help=f"instead of {DEFAULT_ROWS}")
    parser.add_argument("--formats", nargs="+", choices=FORMATS, default=list(FORMATS), help="for the part `formats`")
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--seed", type=int, default=1)
    arguments = parser.parse_args()
    binary = Path(os.environ.get("OFFERLINE", ""))
    if not binary.is_file():
        parser.error("set OFFERLINE to the path of a release binary")
    settings = Settings(binary.resolve(), arguments.runs, arguments.seed)

    print(f"{platform.system()} on {platform.machine()}, {os.cpu_count()} cores, median of {settings.runs} runs")
    for part in [arguments.part] if arguments.part else DEFAULT_ROWS:
        rows = arguments.rows or DEFAULT_ROWS[part]
        if part == "formats":
            scale(arguments.formats, rows, settings)
        else:
            compare(part, ["duckdb", "polars"] if part == "csv" else ["dlt"], rows, settings)


if __name__ == "__main__":
    main()
