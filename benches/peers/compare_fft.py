#!/usr/bin/env python3
"""Compares halofield's real 3-D transform with FFTW's, or on several ranks with FFTW-MPI's.

    python3 benches/peers/compare_fft.py --threads 2 --size 128
    python3 benches/peers/compare_fft.py --ranks 2 --threads 1

The programs take turns, so that a busy machine slows them alike. The ratio is our median speed
over the peer's: above 1, halofield is faster.

Needs a C compiler and FFTW: on Debian libfftw3-dev, and for several ranks libfftw3-mpi-dev.
"""

import argparse
from pathlib import Path

import install
from compare import FEWEST_ROUNDS, OURS, Program, compare, executable, print_table
from install import Command, progress, run
from measure import positive

CASES = ["real", "real-inverse"]


def build_fftw(with_mpi: bool) -> Path:
    install.PEERS.mkdir(parents=True, exist_ok=True)
    program = install.PEERS / ("fftw_mpi_real" if with_mpi else "fftw_real")
    compiler, mpi = ("mpicc", ["-DWITH_MPI", "-lfftw3_mpi"]) if with_mpi else ("cc", [])
    source = install.HERE / "fftw" / "real.c"
    run([compiler, "-O2", source, "-o", program, *mpi, "-lfftw3_threads", "-lfftw3", "-lm"])
    return program


def build_ours(with_mpi: bool) -> Command:
    progress(f"Building {OURS}")
    bench = ["cargo", "bench", "--bench", "fft", *(["--features", "mpi"] if with_mpi else [])]
    run([*bench, "--no-run"])
    return [*bench, "--"]


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    add = parser.add_argument
    add("--ranks", type=positive, default=1, help="default: %(default)s")
    add("--threads", type=positive, default=1, help="of each rank; default: %(default)s")
    add("--size", type=positive, default=256, help="the cube's extent; default: %(default)s")
    add("--rounds", type=positive, default=FEWEST_ROUNDS, help="default: %(default)s")
    add("--cases", nargs="+", choices=CASES, default=CASES[:1], help="default: real")
    add("--ours", type=executable, metavar="PATH", help="a prebuilt `fft` benchmark")
    add("--fftw", type=executable, metavar="PATH", help="a prebuilt fftw/real.c")
    options = parser.parse_args()

    with_mpi = options.ranks > 1
    launcher = ["mpirun", "-n", str(options.ranks)] if with_mpi else []
    flags = ["--threads", str(options.threads), "--size", str(options.size)]
    command = [options.ours] if options.ours else build_ours(with_mpi)
    ours = Program(OURS, [*launcher, *command], ["--device", "cpu", *flags])
    fftw = Program("fftw", [*launcher, options.fftw or build_fftw(with_mpi)], flags)
    print(f"ranks: {options.ranks}, threads: {options.threads}, size: {options.size}\n")
    rows = [row for case in options.cases for row in compare(case, ours, [fftw], options.rounds)]
    print_table(rows)


if __name__ == "__main__":
    main()
