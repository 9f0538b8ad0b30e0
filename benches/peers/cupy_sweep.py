"""Stencil sweeps, a triad and a device copy in CUDA, through CuPy. Prints a line for each."""

import argparse
import itertools
import math
from collections.abc import Callable
from functools import partial

import cupy as cp

from measure import TIMED_RUNS, Array, check_close, median_seconds, positive, report

# Every extent is a constant. Two axes are taken as three, of which the first has no ghosts.
SWEEP_SOURCE = """
#define U(x, y, z) u[at + (x) * plane + (y) * row + (z)]
extern "C" __global__ void sweep(const REAL* __restrict__ u, REAL* __restrict__ next) {
    const long long row = PITCH, plane = row * (ROWS + 2 * REACH);
    const int k = blockIdx.x * blockDim.x + threadIdx.x;
    const int j = blockIdx.y * blockDim.y + threadIdx.y;
    const int i = blockIdx.z * blockDim.z + threadIdx.z;
    if (i >= PLANES || j >= ROWS || k >= COLUMNS) return;
    const long long at = (i + GHOST_PLANES) * plane + (j + REACH) * row + k + MARGIN;
    next[at] = U(0, 0, 0) + REAL(RATE) * (SUM);
}
"""

TRIAD_SOURCE = """
extern "C" __global__ void triad(
    double* __restrict__ a, const double* __restrict__ b, const double* __restrict__ c
) {
    const long long at = (long long)blockIdx.x * blockDim.x + threadIdx.x;
    if (at < (long long)SIZE * SIZE * SIZE) a[at] = b[at] + 3.0 * c[at];
}
"""

SWEEP_BLOCKS = [
    (256, 1, 1),
    (128, 2, 1),
    (64, 4, 1),
    (32, 8, 1),
    (128, 4, 1),
    (128, 2, 2),
    (64, 2, 2),
    (32, 4, 2),
]
RATE = 0.05
# Each row's first cell starts a line of this many bytes, as in a field.
ALIGNMENT = 128
TRIAD_BLOCK = 256
# Waiting for the device takes a few percent of one launch, so several share a wait.
LAUNCHES_PER_WAIT = 10

Weights = dict[tuple[int, ...], float]


def compile_kernel(source: str, name: str, **constants: object) -> Callable[..., None]:
    definitions = "".join(f"#define {key} {value}\n" for key, value in constants.items())
    kernel: Callable[..., None] = cp.RawKernel(definitions + source, name)
    return kernel


def launch_seconds(launch: Callable[[], None], timed_runs: int = TIMED_RUNS) -> float:
    def batch() -> None:
        for _ in range(LAUNCHES_PER_WAIT):
            launch()
        cp.cuda.Device().synchronize()

    return median_seconds(batch, timed_runs) / LAUNCHES_PER_WAIT


def star(line: list[float], axes: tuple[int, ...] = (0, 1, 2)) -> Weights:
    """The sum over the axes of a line of weights, which is given from the centre outwards."""
    weights: Weights = {(0, 0, 0): len(axes) * line[0]}
    for axis, cells, sign in itertools.product(axes, range(1, len(line)), (-1, 1)):
        weights[tuple(sign * cells * (other == axis) for other in range(3))] = line[cells]
    return weights


def full() -> Weights:
    offsets = itertools.product((-1, 0, 1), repeat=3)
    return {offset: (-128, 14, 3, 1)[sum(map(abs, offset))] / 30 for offset in offsets}


def sweep(name: str, shape: tuple[int, ...], weights: Weights, real: str = "double") -> None:
    ghosts = [max(offset[axis] for offset in weights) for axis in range(3)]
    dtype = cp.dtype(cp.float64 if real == "double" else cp.float32)
    margin = ALIGNMENT // dtype.itemsize
    pitch = math.ceil((shape[2] + 2 * ghosts[2]) / margin) * margin
    kernel = compile_kernel(
        SWEEP_SOURCE,
        "sweep",
        REAL=real,
        PLANES=shape[0],
        ROWS=shape[1],
        COLUMNS=shape[2],
        GHOST_PLANES=ghosts[0],
        REACH=ghosts[1],
        PITCH=pitch,
        MARGIN=margin,
        RATE=RATE,
        SUM=" + ".join(f"REAL({weight}) * U{offset}" for offset, weight in weights.items()),
    )
    stored = (shape[0] + 2 * ghosts[0], shape[1] + 2 * ghosts[1], pitch)
    u, result = (cp.random.random(math.prod(stored) + margin, dtype) for _ in range(2))

    def step(block: tuple[int, int, int]) -> None:
        grid = tuple(math.ceil(cells / n) for cells, n in zip(shape[::-1], block, strict=True))
        kernel(grid, block, (u, result))

    best = min(SWEEP_BLOCKS, key=lambda block: launch_seconds(partial(step, block), timed_runs=3))
    seconds = launch_seconds(partial(step, best))

    def cells(array: Array, offset: tuple[int, ...] = (0, 0, 0)) -> Array:
        whole = array[margin - ghosts[2] :][: math.prod(stored)].reshape(stored)
        sides = zip(ghosts, offset, shape, strict=True)
        return whole[tuple(slice(ghost + by, ghost + by + n) for ghost, by, n in sides)]

    around = sum(weight * cells(u, offset) for offset, weight in weights.items())
    check_close(name, cells(result), cells(u) + RATE * around, 100 * cp.finfo(dtype).eps)
    moved = 2 * dtype.itemsize * math.prod(shape)
    report(name, moved, seconds, setting="x".join(map(str, best)))


def triad(size: int) -> None:
    kernel = compile_kernel(TRIAD_SOURCE, "triad", SIZE=size)
    a, b, c = (cp.random.random(size**3) for _ in range(3))
    blocks = math.ceil(a.size / TRIAD_BLOCK)
    seconds = launch_seconds(lambda: kernel((blocks,), (TRIAD_BLOCK,), (a, b, c)))
    check_close("triad", a, b + 3.0 * c)
    report("triad", 3 * a.nbytes, seconds)


def copy(size: int) -> None:
    source, target = (cp.random.random(size**3) for _ in range(2))
    seconds = launch_seconds(lambda: target.data.copy_from_device_async(source.data, source.nbytes))
    check_close("copy", target, source)
    report("copy", 2 * source.nbytes, seconds)


def main() -> None:
    second, fourth = [-2.0, 1.0], [-2.5, 4 / 3, -1 / 12]
    cases: dict[str, Callable[[int], None]] = {
        "sweep": lambda n: sweep("sweep", (n, n, n), star(second)),
        "sweep-f32": lambda n: sweep("sweep-f32", (n, n, n), star(second), "float"),
        "sweep-27": lambda n: sweep("sweep-27", (n, n, n), full()),
        "sweep-4th": lambda n: sweep("sweep-4th", (n, n, n), star(fourth)),
        "sweep-2d": lambda n: sweep("sweep-2d", (1, 16 * n, n * n // 16), star(second, (1, 2))),
        "triad": triad,
        "copy": copy,
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("case", nargs="?", choices=cases, help="default: all of them")
    parser.add_argument("--size", type=positive, default=512, help="interior cells on each axis")
    options = parser.parse_args()
    cp.random.seed(1)
    for name in [options.case] if options.case else cases:
        cases[name](options.size)


if __name__ == "__main__":
    main()
