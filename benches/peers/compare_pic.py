#!/usr/bin/env python3
"""Compares a particle-in-cell step with one of WarpX, on the same cells and particles.

    python3 benches/peers/compare_pic.py --threads 2

landau                    `halofield run landau`, and "as ranks" with a rank for each thread. WarpX
                          is relativistic, gathers B too and solves by multigrid: more work.
linear, quadratic, cubic  the cases of `benches/electromagnetic.rs`

Bandwidth counts 96 bytes a particle.

WarpX is installed from conda-forge on first use, which needs micromamba or conda.
"""

import argparse
import json
import os
import re
import tempfile
from pathlib import Path

import install
from compare import (
    FEWEST_ROUNDS,
    OURS,
    Program,
    Row,
    Sample,
    compare,
    executable,
    print_table,
    usable_processors,
)
from install import progress, run
from measure import positive

CELLS, PER_CELL = 32, 64
PARTICLES = CELLS**3 * PER_CELL
OUR_STEPS, WARPX_STEPS = 100, 20

ORDERS = {"linear": 1, "quadratic": 2, "cubic": 3}

# Cells of one Debye length. Both kinds of step take 0.05 over the plasma frequency.
WARPX_INPUT = f"""
my_constants.n = 1.e24
my_constants.wp = sqrt(n*q_e*q_e/(epsilon0*m_e))
my_constants.side = {CELLS}*uth*clight/wp
max_step = {WARPX_STEPS}
amr.n_cell = {CELLS} {CELLS} {CELLS}
amr.max_level = 0
geometry.dims = 3
geometry.prob_lo = 0 0 0
geometry.prob_hi = side side side
boundary.field_lo = periodic periodic periodic
boundary.field_hi = periodic periodic periodic
warpx.use_filter = 0
particles.species_names = electrons
electrons.species_type = electron
electrons.injection_style = NRandomPerCell
electrons.num_particles_per_cell = {PER_CELL}
electrons.profile = constant
electrons.density = n
electrons.momentum_distribution_type = gaussian
electrons.ux_th = uth
electrons.uy_th = uth
electrons.uz_th = uth
"""
ELECTROSTATIC = """
my_constants.uth = 0.01
warpx.do_electrostatic = labframe
warpx.self_fields_required_precision = 1.e-6
warpx.const_dt = 0.05/wp
"""
ELECTROMAGNETIC = """
my_constants.uth = 0.1
warpx.cfl = 0.866
warpx.sort_intervals = 10
"""


def sample_of(seconds: float) -> Sample:
    return Sample(96 * PARTICLES / seconds / 1e9, seconds, None)


class Landau(Program):
    def measure(self, case: str, setting: str | None = None) -> Sample:
        size = f"--grid {CELLS}x{CELLS}x{CELLS} --particles {PARTICLES} --steps {OUR_STEPS}"
        how = f"run {case} {size} --sampling random --device cpu".split()
        with tempfile.TemporaryDirectory() as folder:
            run([*self.command, *how, *self.flags, "--out", folder])
            return sample_of(
                json.loads(Path(folder, "summary.json").read_text())["seconds_per_step"]
            )


class Electromagnetic(Program):
    def measure(self, case: str, setting: str | None = None) -> Sample:
        output = run([*self.command, case, *self.flags])
        return sample_of(json.loads(output.splitlines()[-1])["seconds"])


class WarpX(Program):
    def measure(self, case: str, setting: str | None = None) -> Sample:
        with tempfile.TemporaryDirectory() as folder:
            inputs = Path(folder, "inputs")
            kind = ELECTROMAGNETIC if case in ORDERS else ELECTROSTATIC
            inputs.write_text(f"{WARPX_INPUT}{kind}algo.particle_shape = {ORDERS.get(case, 1)}\n")
            record = f"warpx.used_inputs_file={Path(folder, 'used')}"
            output = run([*self.command, inputs, record], self.environment)
        return sample_of(float(re.findall(r"Evolve time = (\S+) s", output)[-1]) / WARPX_STEPS)


def compare_pic(threads: int, rounds: int, command: Path | None = None) -> list[Row]:
    if command is None:
        progress(f"Building the command {OURS}")
        run(["cargo", "build", "--release"])
        command = install.ROOT / "target" / "release" / OURS
    ours = Landau(OURS, [command], ["--threads", str(threads)])
    as_ranks = Landau("as ranks", [command], ["--threads", "1", "--ranks", str(threads)])
    environment = dict(os.environ) | {"OMP_NUM_THREADS": str(threads)}
    warpx = WarpX("warpx", [install.warpx_program()], [], environment)
    bench = ["cargo", "bench", "--bench", "electromagnetic", "--"]
    library = Electromagnetic(OURS, bench, ["--device", "cpu", "--threads", str(threads)])
    rows = compare("landau", ours, [as_ranks, warpx], rounds)
    return rows + [row for case in ORDERS for row in compare(case, library, [warpx], rounds)]


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    add = parser.add_argument
    add("--threads", type=positive, default=usable_processors(), help="default: %(default)s")
    add("--rounds", type=positive, default=FEWEST_ROUNDS, help="default: %(default)s")
    add("--command", type=executable, metavar="PATH", help="a prebuilt `halofield`")
    options = parser.parse_args()
    print_table(compare_pic(options.threads, options.rounds, options.command))


if __name__ == "__main__":
    main()
