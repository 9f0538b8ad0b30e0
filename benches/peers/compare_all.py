#!/usr/bin/env python3
"""Runs every benchmark that has a peer beside that peer, and prints a table and JSON.

    python3 benches/peers/compare_all.py
    python3 benches/peers/compare_all.py --device gpu

On a CPU the peers are pystencils, Kokkos, lbmpy, FFTW and WarpX, and on a GPU hand-written CUDA,
cuFFT and CuPy's sort. compare.py, compare_fft.py and compare_pic.py say what each needs; a GPU
needs CuPy in this Python. A comparison that cannot run is reported and left out, and the status is
then 1.
"""

import argparse
import json
import sys
from collections.abc import Callable
from dataclasses import asdict, replace

import compare
import compare_fft
from compare import FEWEST_ROUNDS, OURS, Program, Row
from compare_pic import compare_pic
from install import HERE, progress, pystencils_python, run
from measure import positive

CUDA_CASES = ["sweep", "sweep-f32", "sweep-2d", "sweep-27", "sweep-4th", "triad"]


def bench(name: str, flags: list[str]) -> Program:
    progress(f"Building the benchmark {name}")
    run(["cargo", "bench", "--bench", name, "--no-run"])
    return Program(OURS, ["cargo", "bench", "--bench", name, "--"], flags)


def cpu_sweeps(threads: int, rounds: int) -> list[Row]:
    prebuilt = dict.fromkeys(["ours", "command", "kokkos", "python"])
    sizes = {"threads": threads, "size": 256, "rounds": rounds}
    every = {"cases": compare.CASES, "peers": list(compare.PEER_CASES)}
    return compare.compare_cases(argparse.Namespace(**prebuilt, **sizes, **every))


def gpu_sweeps(rounds: int) -> list[Row]:
    ours = bench("sweep", ["--device", "gpu"])
    cuda = Program("cuda", [sys.executable, HERE / "cupy_sweep.py"], [])
    cupy = Program("cupy", [sys.executable, HERE / "cupy_sort.py"], [])
    pairs = [*((case, cuda) for case in CUDA_CASES), ("sort", cupy)]
    return [row for case, peer in pairs for row in compare.compare(case, ours, [peer], rounds)]


def lattice_boltzmann(threads: int | None, rounds: int) -> list[Row]:
    """On a GPU if there are no threads."""
    if threads is None:
        ours, cases = bench("lattice_boltzmann", ["--device", "gpu"]), ["bounce-back", "open-f32"]
        peer = Program("cuda", [sys.executable, HERE / "cupy_lbm.py"], [])
    else:
        flags, cases = ["--threads", str(threads)], ["bounce-back"]
        ours = bench("lattice_boltzmann", ["--device", "cpu", *flags])
        command = [pystencils_python(), HERE / "lbmpy_flow.py"]
        peer = Program("lbmpy", command, flags, compare.peer_environment())
    return [row for case in cases for row in compare.compare(case, ours, [peer], rounds)]


def transform(size: int, threads: int | None, rounds: int) -> list[Row]:
    """On a GPU if there are no threads."""
    if threads is None:
        ours = bench("fft", ["--device", "gpu", "--size", str(size)])
        peer = Program("cufft", [sys.executable, HERE / "cupy_fft.py"], ["--sizes", str(size)])
    else:
        flags = ["--threads", str(threads), "--size", str(size)]
        ours = bench("fft", ["--device", "cpu", *flags])
        peer = Program("fftw", [compare_fft.build_fftw(with_mpi=False)], flags)
    return [
        replace(row, case=f"fft-{size}") for row in compare.compare("real", ours, [peer], rounds)
    ]


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    add = parser.add_argument
    add("--device", choices=["cpu", "gpu"], default="cpu", help="default: %(default)s")
    add("--threads", type=positive, default=compare.usable_processors(), help="default: all cores")
    add("--rounds", type=positive, default=FEWEST_ROUNDS, help="default: %(default)s")
    options = parser.parse_args()
    threads, rounds = options.threads if options.device == "cpu" else None, options.rounds

    parts: dict[str, Callable[[], list[Row]]] = {
        "sweeps": lambda: cpu_sweeps(threads, rounds) if threads else gpu_sweeps(rounds),
        "lattice Boltzmann steps": lambda: lattice_boltzmann(threads, rounds),
        "transforms": lambda: transform(128, threads, rounds) + transform(256, threads, rounds),
        "particles": lambda: compare_pic(threads, rounds) if threads else [],
    }
    rows, left_out = [], {}
    for name, part in parts.items():
        try:
            rows += part()
        except SystemExit as failure:
            progress(f"{failure}\nThe {name} are left out.")
            left_out[name] = str(failure)
    compare.print_table(rows)
    method = {"device": options.device, "threads": threads, "rounds": rounds, "left_out": left_out}
    print(f"\n{json.dumps(method | {'results': [asdict(row) for row in rows]})}")
    sys.exit(1 if left_out else 0)


if __name__ == "__main__":
    main()
