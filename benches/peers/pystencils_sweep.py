"""Stencil sweeps in pystencils 2.0, with OpenMP.

Without --setting it tunes itself first, and names the fastest setting in its output.

Version 2.0 accepts `use_nontemporal_stores` and `assume_aligned`, but its code generator reads
neither, so they are not among the settings. Its compiler flags are -Ofast -march=native.
"""

import argparse
import itertools
import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
import pystencils as ps
from pystencils.jit import CpuJit

from measure import TIMED_RUNS, Array, median_seconds, positive, report

CACHE_LINE = 64
TUNING_RUNS = 5


@dataclass(frozen=True)
class Stencil:
    """A weighted sum of the cells around each."""

    dimensions: int
    dtype: str
    weights: dict[tuple[int, ...], float]  # by an offset's distances along the axes that it leaves

    @property
    def reach(self) -> int:
        return max(itertools.chain(*self.weights))

    def offsets(self, distances: tuple[int, ...]) -> Iterator[tuple[int, ...]]:
        line = range(-self.reach, self.reach + 1)
        for offset in itertools.product(line, repeat=self.dimensions):
            if tuple(abs(step) for step in offset if step) == distances:
                yield offset

    def extent(self, size: int) -> int:
        """That of a grid with as many cells as a cube of `size`."""
        return size if self.dimensions == 3 else math.isqrt(size**3)


STENCILS = {
    "sweep": Stencil(3, "float64", {(): 0.4, (1,): 0.1}),
    "sweep-f32": Stencil(3, "float32", {(): 0.4, (1,): 0.1}),
    "sweep-2d": Stencil(2, "float64", {(): 0.6, (1,): 0.1}),
    "sweep-27": Stencil(3, "float64", {(): 0.296, (1,): 0.06, (1, 1): 0.02, (1, 1, 1): 0.013}),
    "sweep-4th": Stencil(3, "float64", {(): 0.55, (1,): 0.08, (2,): -0.005}),
}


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


def configuration(stencil: Stencil, threads: int) -> ps.CreateKernelConfig:
    # A cached kernel may have been compiled for another machine's processor.
    config = ps.CreateKernelConfig(
        target=ps.Target.auto_cpu(), jit=CpuJit(objcache=None), default_dtype=stencil.dtype
    )
    config.cpu.openmp.enable = True
    config.cpu.openmp.num_threads = threads
    return config


def allocate(stencil: Stencil, size: int, padded: bool) -> Array:
    """A grid with ghosts, whose memory has not been touched."""
    extent = stencil.extent(size) + 2 * stencil.reach
    line = CACHE_LINE // np.dtype(stencil.dtype).itemsize
    shape = [extent] * (stencil.dimensions - 1) + [extent + (-extent % line if padded else 0)]
    memory = np.empty(math.prod(shape) + line, stencil.dtype)
    start = -(memory.ctypes.data // memory.itemsize + stencil.reach) % line
    return memory[start : start + math.prod(shape)].reshape(shape)[..., :extent]


def random_pair(stencil: Stencil, size: int, padded: bool, threads: int) -> list[Array]:
    """Two equal random grids, whose pages lie near the threads that will sweep them."""
    arrays = [allocate(stencil, size, padded) for _ in range(2)]
    clear = ps.Assignment(ps.Field.create_from_numpy_array("u", arrays[0]).center, 1.0)
    touch = ps.create_kernel(clear, configuration(stencil, threads)).compile()
    for array in arrays:
        touch(u=array)
    generator = np.random.default_rng(1)
    for first, second in zip(*arrays, strict=True):
        first[...] = second[...] = generator.random(first.shape)
    return arrays


def compile_sweep(
    stencil: Stencil, array: Array, setting: Setting, threads: int
) -> Callable[..., None]:
    # Fields made from an array have its shape and strides compiled in as constants.
    u = ps.Field.create_from_numpy_array("u", array)
    out = ps.Field.create_from_numpy_array("out", array)
    # A sum under a name of its own is multiplied once; SymPy would distribute the weight over it.
    names = [ps.TypedSymbol(f"sum_{n}", stencil.dtype) for n in range(len(stencil.weights))]
    sums = [sum(u[offset] for offset in stencil.offsets(kind)) for kind in stencil.weights]
    terms = zip(stencil.weights.values(), names, strict=True)
    update = ps.Assignment(out.center, sum(weight * name for weight, name in terms))

    config = configuration(stencil, threads)
    config.cpu.vectorize.enable = setting.intrinsics
    if setting.block_rows is not None:
        # Each thread keeps the slab that it touched first, and walks it in strips of whole rows.
        slab = math.ceil((array.shape[0] - 2 * stencil.reach) / threads)
        config.cpu.loop_blocking = (slab, setting.block_rows, None)
    assignments = [*map(ps.Assignment, names, sums), update]
    kernel: Callable[..., None] = ps.create_kernel(assignments, config).compile()
    return kernel


def time_sweep(
    stencil: Stencil, arrays: list[Array], setting: Setting, threads: int, runs: int
) -> float:
    kernel = compile_sweep(stencil, arrays[0], setting, threads)

    def step() -> None:
        kernel(u=arrays[0], out=arrays[1])
        arrays.reverse()

    return median_seconds(step, runs)


def tune(stencil: Stencil, size: int, threads: int) -> Setting:
    has_intrinsics = ps.Target.auto_cpu().is_vector_cpu()
    seconds = {}
    for padded in (False, True):
        arrays = random_pair(stencil, size, padded, threads)
        for setting in SETTINGS.values():
            is_possible = has_intrinsics or not setting.intrinsics
            is_useful = stencil.dimensions == 3 or setting.block_rows is None
            if setting.padded == padded and is_possible and is_useful:
                seconds[setting] = time_sweep(stencil, arrays, setting, threads, TUNING_RUNS)
    return min(seconds, key=seconds.__getitem__)


def check(stencil: Stencil, before: Array, after: Array) -> None:
    """Ends the program unless every seventh layer is right. A NaN never is."""

    def layers(array: Array, offset: tuple[int, ...]) -> Array:
        end = len(array) - stencil.reach
        return array[tuple(slice(stencil.reach + step, end + step) for step in offset)][::7]

    expected = sum(
        weight * layers(before, offset)
        for kind, weight in stencil.weights.items()
        for offset in stencil.offsets(kind)
    )
    error = float(abs(layers(after, (0,) * stencil.dimensions) - expected).max())
    if not error <= 32 * np.finfo(stencil.dtype).eps:
        raise SystemExit(f"the sweep is wrong by {error:g}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("case", choices=STENCILS)
    parser.add_argument("--threads", type=positive, default=1)
    parser.add_argument("--size", type=positive, default=256, help="the grid has SIZE^3 cells")
    parser.add_argument("--setting", choices=SETTINGS, metavar="SETTING")
    options = parser.parse_args()
    stencil, size, threads = STENCILS[options.case], options.size, options.threads

    setting = SETTINGS[options.setting] if options.setting else tune(stencil, size, threads)
    arrays = random_pair(stencil, size, setting.padded, threads)
    seconds = time_sweep(stencil, arrays, setting, threads, TIMED_RUNS)
    check(stencil, before=arrays[1], after=arrays[0])
    moved = 2 * arrays[0].itemsize * stencil.extent(size) ** stencil.dimensions
    report(options.case, moved, seconds, setting=str(setting))


if __name__ == "__main__":
    main()
