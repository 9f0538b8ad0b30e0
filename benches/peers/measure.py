"""How the Python peers time, check and report a case."""

import argparse
import json
import statistics
import time
from collections.abc import Callable
from typing import Any, TypeAlias

Array: TypeAlias = Any  # NumPy's or CuPy's

WARM_UP_RUNS = 3
TIMED_RUNS = 21
TOLERANCE = 1e-12


def positive(text: str) -> int:
    """An argparse type for counts."""
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number of at least 1")
    return int(text)


def median_seconds(run: Callable[[], None], timed_runs: int = TIMED_RUNS) -> float:
    """The median time of `run`, which must return only when its work is done."""
    seconds = []
    for _ in range(WARM_UP_RUNS + timed_runs):
        start = time.perf_counter()
        run()
        seconds.append(time.perf_counter() - start)
    return statistics.median(seconds[WARM_UP_RUNS:])


def check_close(name: str, found: Array, expected: Array, limit: float = TOLERANCE) -> None:
    """Ends the program unless the arrays agree. A NaN never agrees."""
    error = float(abs(found - expected).max())
    if not error <= limit:
        raise SystemExit(f"the {name} is wrong by {error:g}, above the limit of {limit:g}")


def report(name: str, moved_bytes: int, seconds: float, **details: str) -> None:
    """Prints the line that every program of the comparison prints."""
    line = {"name": name, "gb_per_second": moved_bytes / seconds / 1e9, "seconds": seconds}
    print(json.dumps(line | details, separators=(",", ":")), flush=True)
