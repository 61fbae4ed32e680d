"""Times matching at two sizes, and counts wrong and missed links among parts with look-alike names. Prints Markdown.

$OFFERLINE names a release binary. A second supplier lists half of the first one's parts and as many others, under its
own SKUs. A third of its rows have the GTIN, a third a respelled part number, and a third only the name.
"""

import argparse
import csv
import json
import os
import subprocess
import tempfile
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from bench import print_table
from feed import Counts, Feed, Offer
from formats import write_day
from measure import timed

GROWTH = 10


def number_of(offer: Offer) -> int:
    return int(offer.sku.removeprefix("EL-"))


def second_supplier(rows: int, seed: int) -> Iterator[Offer]:
    for offer in Feed(rows * 3 // 2, 0, seed):
        number = number_of(offer)
        if number >= rows // 2:
            gtin = offer.gtin if number % 3 == 0 else ""
            mpn = offer.mpn.replace("-", " ").lower() if number % 3 == 1 else ""
            yield offer._replace(sku=f"{number * 7919 % 10**9}/{number}", gtin=gtin, mpn=mpn)


def write_second(rows: int, seed: int, folder: Path) -> tuple[Path, Counts]:
    path = folder / "second.csv"
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(Offer._fields)
        writer.writerows(second_supplier(rows, seed))
    return path, Counts(rows, rows, 0, 0, 0)


def exported(offerline: list[str | Path], source: str) -> Iterator[tuple[str, str]]:
    """Each offer's SKU and product."""
    with subprocess.Popen([*offerline, "export", "offers", "--source", source], stdout=subprocess.PIPE) as child:
        assert child.stdout is not None
        for offer in map(json.loads, child.stdout):
            yield offer["sku"], offer["product"]


def count_errors(offerline: list[str | Path], rows: int) -> tuple[int, int]:
    """Automatic links that are wrong, and true ones that were not made."""
    numbers = {product: int(sku.removeprefix("EL-")) for sku, product in exported(offerline, "first")}
    listed = set(numbers.values())
    wrong = missed = 0
    for sku, product in exported(offerline, "second"):
        number = int(sku.split("/")[1])
        wrong += numbers.get(product, number) != number
        missed += number in listed and product not in numbers
    assert len(listed) >= rows
    return wrong, missed


def measure(binary: Path, rows: int, seed: int) -> list[str]:
    # A child's peak memory starts at its parent's, so what takes memory is done in other processes.
    with tempfile.TemporaryDirectory(prefix="offerline-bench-") as name, ProcessPoolExecutor(2) as pool:
        folder = Path(name)
        offerline: list[str | Path] = [binary, "--data", folder / "data"]
        days = [pool.submit(write_day, "csv", rows, day, seed, folder) for day in (0, 1)]
        files = [job.result() for job in (*days, pool.submit(write_second, rows, seed, folder))]
        costs = [
            timed([*offerline, "ingest", file, "--source", source, "--json"], expected)
            for source, (file, expected) in zip(("first", "first", "second"), files, strict=True)
        ]
        errors = pool.submit(count_errors, offerline, rows).result()
    seconds = [f"{cost.cpu_secs:.2f}" for cost in costs]
    return [f"{rows:,}", *seconds, f"{max(cost.peak_mb for cost in costs):.0f}", *map(str, errors)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=1_000_000, help="the larger size")
    parser.add_argument("--seed", type=int, default=1)
    arguments = parser.parse_args()
    binary = Path(os.environ.get("OFFERLINE", ""))
    if not binary.is_file():
        parser.error("set OFFERLINE to the path of a release binary")
    header = [
        "Offers",
        "First load",
        "Next day",
        "Second supplier",
        "Peak MB",
        "Wrong links",
        "True links not automatic",
    ]
    sizes = (arguments.rows // GROWTH, arguments.rows)
    lines = (measure(binary.resolve(), rows, arguments.seed) for rows in sizes)
    print_table("Ingest with matching, CPU seconds", header, lines)


if __name__ == "__main__":
    main()
