"""Runs tools on two days of a feed, checks their answers, and takes their costs."""

import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import NamedTuple

from feed import Counts
from formats import write_day

PEERS = Path(__file__).resolve().parent / "peers"


class Settings(NamedTuple):
    binary: Path
    runs: int
    seed: int


class Cost(NamedTuple):
    cpu_secs: float
    wall_secs: float
    peak_mb: float


class Result(NamedTuple):
    file_mb: float
    first_load: Cost
    next_day: Cost


def command(tool: str, settings: Settings, state: Path, file: Path) -> list[str | Path]:
    if tool == "offerline":
        return [settings.binary, "--data", state, "ingest", file, "--source", "bench", "--no-match", "--json"]
    return [sys.executable, PEERS / f"with_{tool}.py", state, file]


def timed(arguments: list[str | Path], expected: Counts) -> Cost:
    """A wrong answer ends the benchmark, since its speed would mean nothing."""
    start = time.perf_counter()
    with subprocess.Popen(arguments, stdout=subprocess.PIPE) as child:
        assert child.stdout is not None
        output = child.stdout.read()
        _, status, usage = os.wait4(child.pid, 0)
        child.returncode = os.waitstatus_to_exitcode(status)
    wall_secs = time.perf_counter() - start
    if child.returncode or Counts(*map(json.loads(output).get, Counts._fields)) != expected:
        sys.exit(f"{' '.join(map(str, arguments))} answered {output[:600].decode(errors='replace')}, not {expected}")
    peak_bytes = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    return Cost(usage.ru_utime + usage.ru_stime, wall_secs, peak_bytes / 2**20)


def median(costs: Sequence[Cost]) -> Cost:
    return Cost(*map(statistics.median, zip(*costs, strict=True)))


def measure(tools: Sequence[str], name: str, rows: int, settings: Settings) -> dict[str, Result]:
    """The tools take turns, so that a busy moment of the machine does not fall on one of them."""
    print(f"{name}, {rows:,} rows", file=sys.stderr)
    costs: dict[str, tuple[list[Cost], list[Cost]]] = {tool: ([], []) for tool in tools}
    with tempfile.TemporaryDirectory(prefix="offerline-bench-") as folder:
        # A child's peak memory starts at its parent's, so the feeds are made in other processes.
        with ProcessPoolExecutor(2) as pool:
            writing = [pool.submit(write_day, name, rows, day, settings.seed, Path(folder)) for day in (0, 1)]
        days = [day.result() for day in writing]
        for _ in range(settings.runs):
            for tool in tools:
                with tempfile.TemporaryDirectory(dir=folder) as state:
                    for (file, expected), day_costs in zip(days, costs[tool], strict=True):
                        day_costs.append(timed(command(tool, settings, Path(state), file), expected))
        file_mb = days[0][0].stat().st_size / 2**20
    return {tool: Result(file_mb, median(first), median(second)) for tool, (first, second) in costs.items()}
