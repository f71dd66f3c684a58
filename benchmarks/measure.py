"""Timing work, and printing it beside its peer."""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Cost:
    """Seconds, and peak memory in MB where the work had a process of its own."""

    seconds: float
    memory: float | None = None
    output: str = ""

    def __str__(self) -> str:
        return f"{self.seconds:.3g} s" + (f", {self.memory:,.0f} MB" if self.memory else "")


def command(*words: object) -> Cost:
    """Run a command to its end."""
    with tempfile.TemporaryFile("w+") as output:
        start = time.perf_counter()
        process = subprocess.Popen(list(map(str, words)), stdout=output, stderr=output)
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - start
        process.returncode = os.waitstatus_to_exitcode(status)
        output.seek(0)
        if process.returncode:
            raise RuntimeError(f"{words} failed:\n{output.read()[-3000:]}")
        return Cost(seconds, usage.ru_maxrss / 1024, output.read())


def kgtopic(*words: object) -> Cost:
    """Run a kgtopic command."""
    return command(Path(sys.executable).with_name("kgtopic"), *words)


def peer(script: str, *words: object) -> Cost:
    """Run a script of `peers/`."""
    return command(sys.executable, Path(__file__).with_name("peers") / script, *words)


def self_timed(cost: Cost) -> Cost:
    """The cost of a peer that prints, last, the seconds that count."""
    return Cost(float(cost.output.split()[-1]), cost.memory)


def call(work: Callable[[], object], repeats: int = 1) -> Cost:
    """The fastest of some calls."""
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return Cost(min(times))


def report(work: str, ours: Cost, name: str, theirs: Cost, remark: str = "") -> None:
    """Print a row of a Markdown table."""
    print(
        f"| {work} | {ours} | {name} | {theirs} | {theirs.seconds / ours.seconds:.1f}x | {remark} "
        "|",
        flush=True,
    )


def megabytes(path: Path) -> float:
    """The size of a file, or of a folder's files."""
    return sum(file.stat().st_size for file in [path, *path.rglob("*")] if file.is_file()) / 1e6
