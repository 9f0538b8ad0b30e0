#!/usr/bin/env python3
"""Times diffusion, a Poisson solve and Landau damping on MPI ranks, and on as many threads.

    python3 benches/peers/scaling.py --ranks 1 2 4 8 16

strong   one problem for every count of ranks
weak     the same cells and particles on each rank, and on the most ranks the strong problem
threads  the strong problem on one rank with a thread for each of the most ranks

It needs mpirun. Give that its options in the variable MPIRUN, as in "mpirun --oversubscribe".
"""

import argparse
import json
import math
import os
import shlex
import statistics
import tempfile
from dataclasses import asdict, dataclass
from pathlib import Path

from compare import executable
from install import ROOT, progress, run
from measure import positive

# The strong problem's cells along an axis.
SIZES = {"diffuse": 512, "poisson": 256, "landau": 96}
PER_CELL = 32


@dataclass(frozen=True)
class Timing:
    """The median of one case on one count of cores."""

    case: str
    kind: str
    cores: int
    grid: str
    milliseconds: float


def arguments_for(case: str, grid: list[int], ranks: int, folder: Path) -> list[str]:
    cells = "x".join(map(str, grid))
    # A few ranks with the whole problem take long, and need fewer steps to even out.
    is_long = math.prod(grid) * 4 > SIZES[case] ** 3 * ranks
    if case == "diffuse":
        how = f"--boundary periodic --steps {16 if is_long else 64} --output {folder / 'u.npy'}"
        return f"diffuse --grid {cells} {how}".split()
    particles = PER_CELL * math.prod(grid) if case == "landau" else 1000
    steps = {"landau": 12 if is_long else 36, "poisson": 3 if is_long else 10}[case]
    # The step of the strong problem, which takes a typical particle half a cell.
    dt = 2 * math.pi / max(grid)
    how = f"--sampling random --dt {dt} --steps {steps} --out {folder / 'out'} --overwrite"
    return f"run landau --grid {cells} --particles {particles} {how}".split()


def milliseconds(program: Path, case: str, grid: list[int], ranks: int, threads: int) -> float:
    launcher = [*shlex.split(os.environ.get("MPIRUN", "mpirun")), "-n", str(ranks)]
    with tempfile.TemporaryDirectory() as folder:
        summary = Path(folder, "summary.json")
        flags = ["--device", "cpu", "--threads", str(threads), "--summary", str(summary)]
        arguments = arguments_for(case, grid, ranks * threads, Path(folder))
        run([*(launcher if threads == 1 else []), program, *arguments, *flags])
        results = json.loads(summary.read_text())
    if case == "poisson":
        return 1e3 * float(results["phases"]["solve"]["max"]) / int(results["last_step"])
    return 1e3 * float(results["seconds_per_step"])


def weak_grid(size: int, ranks: int, most_ranks: int) -> list[int]:
    grid = [size] * 3
    for halving in range(round(math.log2(most_ranks / ranks))):
        grid[halving % 3] //= 2
    return grid


def measure(program: Path, cases: list[str], counts: list[int], rounds: int) -> list[Timing]:
    most, timings = max(counts), []
    for case in cases:
        whole = [SIZES[case]] * 3
        runs = [("strong", ranks, 1, whole) for ranks in counts] + [("threads", 1, most, whole)]
        runs += [("weak", n, 1, weak_grid(SIZES[case], n, most)) for n in counts if n < most]
        times: list[list[float]] = [[] for _ in runs]
        for number in range(rounds):
            for (kind, ranks, threads, grid), own in zip(runs, times, strict=True):
                # Only the comparison of ranks with threads is close enough to need more rounds.
                if number == 0 or ranks * threads == most:
                    own.append(milliseconds(program, case, grid, ranks, threads))
                    progress(f"{case}, {kind}, {ranks * threads}: {own[-1]:.2f} ms")
        for (kind, ranks, threads, grid), own in zip(runs, times, strict=True):
            cells = "x".join(map(str, grid))
            timings.append(Timing(case, kind, ranks * threads, cells, statistics.median(own)))
    return timings


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    add = parser.add_argument
    add("--ranks", type=positive, nargs="+", default=[1, 2, 4, 8, 16], help="powers of two")
    add("--cases", nargs="+", choices=SIZES, default=list(SIZES), help="default: all")
    add("--rounds", type=positive, default=5, help="on the most ranks; default: %(default)s")
    add("--command", type=executable, metavar="PATH", help="a prebuilt `halofield` with MPI")
    add("--json", type=Path, metavar="PATH", help="also write the results here")
    options = parser.parse_args()
    if not options.command:
        progress("Building halofield")
        run(["cargo", "build", "--release", "--features", "mpi"])
    program = options.command or ROOT / "target" / "release" / "halofield"
    timings = measure(program, options.cases, options.ranks, options.rounds)
    for row in timings:
        print(f"{row.case:8} {row.kind:8} {row.cores:3} {row.grid:12} {row.milliseconds:9.2f} ms")
    if options.json:
        options.json.write_text(json.dumps([asdict(row) for row in timings], indent=2) + "\n")


if __name__ == "__main__":
    main()
