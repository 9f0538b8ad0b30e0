"""D3Q19 lattice Boltzmann in lbmpy, as `benches/lattice_boltzmann.rs` has it.

A step fills the periodic ghosts that it reads, sets the sphere's links, and runs the kernel.
"""

import argparse
import itertools
from collections.abc import Callable

import lbmpy
import numpy as np
import pystencils as ps
from lbmpy.boundaries import LatticeBoltzmannBoundaryHandling, NoSlip

from measure import Array, check_close, median_seconds, positive, report

RELAXATION = 1.2
RADIUS = 0.1
# The compiler's vectors, pystencils' own, and those with non-temporal stores
SETTINGS = ["compiler", "intrinsics", "streaming"]


def prepare(
    size: int, threads: int, setting: str
) -> tuple[Callable[[], None], Callable[[], float]]:
    """A step, and a function that takes one and gives the change of the mass."""
    data = ps.create_data_handling((size,) * 3, periodicity=True, default_layout="fzyx")
    old, new = (data.add_array(name, 19, alignment=64) for name in ["old", "new"])
    scheme = lbmpy.LBMConfig(
        stencil=lbmpy.LBStencil(lbmpy.Stencil.D3Q19),
        method=lbmpy.Method.SRT,
        relaxation_rate=RELAXATION,
        compressible=True,
        zero_centered=False,
    )
    choices = lbmpy.LBMOptimisation(
        symbolic_field=old, symbolic_temporary_field=new, cse_global=True
    )
    rule = lbmpy.create_lb_update_rule(lbm_config=scheme, lbm_optimisation=choices)
    config = ps.CreateKernelConfig(target=ps.Target.auto_cpu())
    config.cpu.openmp.enable = True
    config.cpu.openmp.num_threads = threads
    config.cpu.vectorize.enable = setting != "compiler"
    config.cpu.vectorize.assume_inner_stride_one = True
    if setting == "streaming":
        config.cpu.vectorize.assume_aligned = True
        config.cpu.vectorize.use_nontemporal_stores = True
    kernel = ps.create_kernel(rule, config).compile()

    def is_solid(*place: Array) -> Array:
        return sum((x / size - 0.5) ** 2 for x in place) < RADIUS**2

    walls = LatticeBoltzmannBoundaryHandling(rule.method, data, "old", openmp=threads)
    walls.set_boundary(NoSlip(), mask_callback=is_solid)
    generator = np.random.default_rng(1)
    for name, (q, weight) in itertools.product(["old", "new"], enumerate(rule.method.weights)):
        numbers = data.cpu_arrays[name][..., q]
        numbers[...] = float(weight) * (1 + 0.01 * generator.random(numbers.shape))
    fill_ghosts = data.synchronization_function(["old"], "D3Q19", stencil_restricted=True)
    is_fluid = ~is_solid(*(np.indices((size,) * 3) + 0.5))

    def step() -> None:
        fill_ghosts()
        walls()
        data.run_kernel(kernel)
        data.swap("old", "new")

    def mass() -> float:
        return float(data.gather_array("old").sum(axis=-1)[is_fluid].sum())

    def change_of_mass() -> float:
        before = mass()
        step()
        return mass() / before - 1

    return step, change_of_mass


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("case", choices=["bounce-back"])
    parser.add_argument("--threads", type=positive, required=True)
    parser.add_argument("--size", type=positive, default=128)
    parser.add_argument("--setting", choices=SETTINGS, help="default: the fastest")
    options = parser.parse_args()
    seconds = {}
    for setting in [options.setting] if options.setting else SETTINGS:
        step, change_of_mass = prepare(options.size, options.threads, setting)
        seconds[setting] = median_seconds(step)
        check_close("mass", np.array(change_of_mass()), 0)
    best = min(seconds, key=seconds.__getitem__)
    report(options.case, 2 * 19 * 8 * options.size**3, seconds[best], setting=best)


if __name__ == "__main__":
    main()
