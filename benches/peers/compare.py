#!/usr/bin/env python3
"""Compares halofield with pystencils and Kokkos on the CPU.

    python3 benches/peers/compare.py --threads 2 --size 256 --cases sweep triad sum

sweep      next = u + 0.1 (sum of 6 neighbours - 6 u) on SIZE^3 cells, 16 bytes a cell
sweep-f32  the same in f32, 8 bytes a cell
sweep-2d   the 5-point stencil on a square of as many cells
sweep-27   the 27-point stencil
sweep-4th  the 13-point stencil of fourth order
diffuse    `halofield diffuse` on a periodic grid, halo included, against the peers' `sweep`
triad      a = b + 3 c on 2^26 values, 24 bytes each
sum        the sum of 2^26 values, 8 bytes each

Each peer is tuned once. Then the programs take turns, so that a busy machine slows them alike.
The ratio is our median bandwidth over the peer's: above 1, halofield is faster.

Needs Python 3.11.4 or later and a C++ compiler with OpenMP. The peers are installed from PyPI
into target/peers on first use.
"""

import argparse
import json
import os
import statistics
import tempfile
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from pathlib import Path

import install
from install import Command, progress, run
from measure import positive

OURS = "halofield"
SWEEPS = ["sweep", "sweep-f32", "sweep-2d", "sweep-27", "sweep-4th", "diffuse"]
CASES = [*SWEEPS, "triad", "sum"]
PEER_CASES = {"pystencils": SWEEPS, "kokkos": CASES}
FEWEST_ROUNDS = 5


@dataclass(frozen=True)
class Sample:
    """The line that a program prints."""

    gb_per_second: float
    seconds: float
    setting: str | None


@dataclass(frozen=True)
class Program:
    """A benchmark that takes a case, then flags."""

    name: str
    command: Command
    flags: list[str]
    environment: Mapping[str, str] | None = None

    def measure(self, case: str, setting: str | None = None) -> Sample:
        case = "sweep" if case == "diffuse" else case
        chosen = ["--setting", setting] if setting else []
        output = run([*self.command, case, *self.flags, *chosen], self.environment)
        for text in output.splitlines():
            try:
                line = json.loads(text)
            except json.JSONDecodeError:
                continue
            match line:
                case {"name": name, "gb_per_second": speed, "seconds": seconds} if name == case:
                    return Sample(float(speed), float(seconds), line.get("setting"))
        raise SystemExit(
            f'{self.name} printed no JSON line with "name":"{case}", "gb_per_second" and '
            f'"seconds". It printed: {output!r}'
        )


class Diffuse(Program):
    """The command, which reports in its summary."""

    def measure(self, case: str, setting: str | None = None) -> Sample:
        with tempfile.TemporaryDirectory() as folder:
            summary, output = Path(folder, "summary.json"), Path(folder, "diffused.npy")
            run([*self.command, case, *self.flags, "--summary", summary, "--output", output])
            results = json.loads(summary.read_text())
        return Sample(results["gigabytes_per_second"], results["seconds_per_step"], None)


@dataclass(frozen=True)
class Row:
    """One program's medians for one case."""

    case: str
    program: str
    setting: str | None
    gb_per_second: float
    seconds: float
    ratio: float
    gb_per_second_by_round: list[float]


def prepare_ours(options: argparse.Namespace, flags: list[str]) -> Program:
    flags = ["--device", "cpu", *flags]
    if options.ours:
        return Program(OURS, [options.ours], flags)
    progress(f"Building {OURS}")
    bench = ["cargo", "bench", "--bench", "sweep"]
    run([*bench, "--no-run"])
    return Program(OURS, [*bench, "--"], flags)


def prepare_diffuse(options: argparse.Namespace) -> Program:
    flags = ["--device", "cpu", "--threads", str(options.threads), "--boundary", "periodic"]
    flags += ["--grid", "x".join([str(options.size)] * 3)]
    if options.command:
        return Diffuse(OURS, [options.command], flags)
    progress(f"Building the command {OURS}")
    run(["cargo", "build", "--release"])
    return Diffuse(OURS, ["cargo", "run", "--release", "--"], flags)


def prepare_peer(name: str, options: argparse.Namespace, flags: list[str]) -> Program:
    command: Command
    if name == "kokkos":
        command = [options.kokkos or install.kokkos_program()]
    else:
        python = options.python or install.pystencils_python()
        command = [python, install.HERE / "pystencils_sweep.py"]
    return Program(name, command, flags, peer_environment())


def peer_environment() -> dict[str, str]:
    """Threads are pinned as Kokkos advises, and NumPy starts no pool of its own beside them."""
    defaults = {"OMP_PROC_BIND": "spread", "OMP_PLACES": "threads", "OPENBLAS_NUM_THREADS": "1"}
    return defaults | dict(os.environ)


def compare(case: str, ours: Program, peers: list[Program], rounds: int) -> list[Row]:
    programs = [ours, *peers]
    # A first run, not counted, warms every program up and lets a peer choose its setting.
    settings: dict[str, str | None] = {}
    for program in programs:
        progress(f"{case}: first run of {program.name}")
        first = program.measure(case)
        settings[program.name] = None if program is ours else first.setting

    samples: dict[str, list[Sample]] = {program.name: [] for program in programs}
    for count in range(rounds):
        progress(f"{case}: round {count + 1} of {rounds}")
        for program in programs:
            samples[program.name].append(program.measure(case, settings[program.name]))

    our_speed = statistics.median(sample.gb_per_second for sample in samples[ours.name])
    rows = []
    for name, taken in samples.items():
        speeds = [sample.gb_per_second for sample in taken]
        speed = statistics.median(speeds)
        seconds = statistics.median(sample.seconds for sample in taken)
        rows.append(Row(case, name, settings[name], speed, seconds, our_speed / speed, speeds))
    return rows


def print_table(rows: list[Row]) -> None:
    table = [["Case", "Program", "GB/s", "Range", "ms", "Ours / this", "Setting"]]
    for row in rows:
        speeds = row.gb_per_second_by_round
        spread = f"{min(speeds):.1f} to {max(speeds):.1f}"
        figures = [f"{row.gb_per_second:.1f}", spread, f"{row.seconds * 1e3:.3f}"]
        table.append([row.case, row.program, *figures, f"{row.ratio:.2f}", row.setting or ""])
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    table.insert(1, ["-" * width for width in widths])
    for cells in table:
        print("|", " | ".join(map(str.ljust, cells, widths)), "|")


def executable(text: str) -> Path:
    # Links are kept: a virtual environment's interpreter is one.
    path = Path(text).absolute()
    if not (path.is_file() and os.access(path, os.X_OK)):
        raise argparse.ArgumentTypeError(f"{path} is not an executable file")
    return path


def usable_processors() -> int:
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    add = parser.add_argument
    add("--threads", type=positive, default=usable_processors(), help="default: %(default)s")
    add("--size", type=positive, default=256, help="the sweep's extent; default: %(default)s")
    add("--rounds", type=positive, default=FEWEST_ROUNDS, help="at least %(default)s")
    add("--cases", nargs="+", choices=CASES, default=CASES, help="default: all")
    add("--peers", nargs="+", choices=PEER_CASES, default=list(PEER_CASES), help="default: all")
    add("--ours", type=executable, metavar="PATH", help="a prebuilt `sweep` benchmark")
    add("--command", type=executable, metavar="PATH", help="a prebuilt `halofield`")
    add("--kokkos", type=executable, metavar="PATH", help="a prebuilt kokkos_sweep")
    add("--python", type=executable, metavar="PATH", help="a Python with pystencils and py-cpuinfo")
    add("--json", type=Path, metavar="PATH", help="also write the results here")
    options = parser.parse_args()
    if options.rounds < FEWEST_ROUNDS:
        parser.error(f"--rounds is {options.rounds}; a steady median needs {FEWEST_ROUNDS} or more")
    if options.json and not options.json.parent.is_dir():
        parser.error(f"--json is in {options.json.parent}, which is no folder; create it first")
    return options


def compare_cases(options: argparse.Namespace) -> list[Row]:
    flags = ["--threads", str(options.threads), "--size", str(options.size)]
    peers = [prepare_peer(name, options, flags) for name in PEER_CASES if name in options.peers]
    rows = []
    for case in dict.fromkeys(options.cases):
        ours = prepare_diffuse(options) if case == "diffuse" else prepare_ours(options, flags)
        able = [peer for peer in peers if case in PEER_CASES[peer.name]]
        rows += compare(case, ours, able, options.rounds)
    return rows


def main() -> None:
    options = parse_options()
    rows = compare_cases(options)
    method = {"threads": options.threads, "size": options.size, "rounds": options.rounds}
    print(", ".join(f"{name}: {value}" for name, value in method.items()), end="\n\n")
    print_table(rows)
    if options.json:
        results = {**method, "results": [asdict(row) for row in rows]}
        options.json.write_text(json.dumps(results, indent=2) + "\n")


if __name__ == "__main__":
    main()
