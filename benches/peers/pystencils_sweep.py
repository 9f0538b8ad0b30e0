"""The 7-point sweep in pystencils 2.0, with OpenMP.

Without --setting it tunes itself first, and names the fastest setting in its output.

Version 2.0 accepts `use_nontemporal_stores` and `assume_aligned`, but its code generator reads
neither, so they are not among the settings. Its compiler flags are -Ofast -march=native.
"""

import argparse
import itertools
import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pystencils as ps
from pystencils.jit import CpuJit

from measure import (
    SWEEP_BYTES_PER_CELL,
    TIMED_RUNS,
    Array,
    check_sweep,
    median_seconds,
    positive,
    report,
)

CELLS_PER_CACHE_LINE = 8
TUNING_RUNS = 5


@dataclass(frozen=True)
class Setting:
    """One way to lay out the arrays and generate the kernel."""

    intrinsics: bool  # else the C++ compiler vectorises
    padded: bool  # so that every row's interior begins on a cache line
    block_rows: int | None

    def __str__(self) -> str:
        vectors = "intrinsics" if self.intrinsics else "compiler"
        layout = "padded" if self.padded else "dense"
        return f"{vectors}-{layout}-{self.block_rows or 'unblocked'}"


SETTINGS = {
    str(setting): setting
    for setting in itertools.starmap(
        Setting, itertools.product([False, True], [False, True], [None, 8, 16, 32, 64])
    )
}


def configuration(threads: int) -> ps.CreateKernelConfig:
    # A cached kernel may have been compiled for another machine's processor.
    config = ps.CreateKernelConfig(target=ps.Target.auto_cpu(), jit=CpuJit(objcache=None))
    config.cpu.openmp.enable = True
    config.cpu.openmp.num_threads = threads
    return config


def allocate(size: int, padded: bool) -> Array:
    """A cube with one ghost layer, whose memory has not been touched."""
    extent = size + 2
    row = extent + (-extent % CELLS_PER_CACHE_LINE if padded else 0)
    cells = extent * extent * row
    memory = np.empty(cells + CELLS_PER_CACHE_LINE)
    start = -(memory.ctypes.data // memory.itemsize + 1) % CELLS_PER_CACHE_LINE
    return memory[start : start + cells].reshape(extent, extent, row)[:, :, :extent]


def random_pair(size: int, padded: bool, threads: int) -> list[Array]:
    """Two equal random cubes, whose pages lie near the threads that will sweep them."""
    arrays = [allocate(size, padded) for _ in range(2)]
    field = ps.Field.create_from_numpy_array("u", arrays[0])
    touch = ps.create_kernel(ps.Assignment(field.center, 1.0), configuration(threads)).compile()
    for array in arrays:
        touch(u=array)
    generator = np.random.default_rng(1)
    for first, second in zip(*arrays, strict=True):
        first[...] = second[...] = generator.random(first.shape)
    return arrays


def compile_sweep(array: Array, setting: Setting, threads: int) -> Callable[..., None]:
    # Fields made from an array have its shape and strides compiled in as constants.
    u = ps.Field.create_from_numpy_array("u", array)
    out = ps.Field.create_from_numpy_array("out", array)
    around = sum(u.neighbor(axis, side) for axis in range(3) for side in (-1, 1))
    update = ps.Assignment(out.center, u.center + 0.1 * (around - 6.0 * u.center))

    config = configuration(threads)
    config.cpu.vectorize.enable = setting.intrinsics
    if setting.block_rows is not None:
        # Each thread keeps the slab that it touched first, and walks it in strips of whole rows.
        slab = math.ceil((array.shape[0] - 2) / threads)
        config.cpu.loop_blocking = (slab, setting.block_rows, None)
    kernel: Callable[..., None] = ps.create_kernel(update, config).compile()
    return kernel


def time_sweep(arrays: list[Array], setting: Setting, threads: int, runs: int) -> float:
    kernel = compile_sweep(arrays[0], setting, threads)

    def step() -> None:
        kernel(u=arrays[0], out=arrays[1])
        arrays.reverse()

    return median_seconds(step, runs)


def tune(size: int, threads: int) -> Setting:
    has_intrinsics = ps.Target.auto_cpu().is_vector_cpu()
    seconds = {}
    for padded in (False, True):
        arrays = random_pair(size, padded, threads)
        for setting in SETTINGS.values():
            if setting.padded == padded and (has_intrinsics or not setting.intrinsics):
                seconds[setting] = time_sweep(arrays, setting, threads, TUNING_RUNS)
    return min(seconds, key=seconds.__getitem__)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("case", choices=["sweep"])
    parser.add_argument("--threads", type=positive, default=1)
    parser.add_argument("--size", type=positive, default=256, help="interior cells on each axis")
    parser.add_argument("--setting", choices=SETTINGS, metavar="SETTING")
    options = parser.parse_args()
    size, threads = options.size, options.threads

    setting = SETTINGS[options.setting] if options.setting else tune(size, threads)
    arrays = random_pair(size, setting.padded, threads)
    seconds = time_sweep(arrays, setting, threads, TIMED_RUNS)
    check_sweep(before=arrays[1], after=arrays[0])
    report("sweep", SWEEP_BYTES_PER_CELL * size**3, seconds, setting=str(setting))


if __name__ == "__main__":
    main()
