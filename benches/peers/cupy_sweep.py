"""The 7-point sweep, a triad and a device copy in CUDA, through CuPy. Prints a line for each."""

import argparse
import math
from collections.abc import Callable
from functools import partial

import cupy as cp

from measure import SWEEP_BYTES_PER_CELL, check_close, check_sweep, median_seconds, positive, report

SWEEP_SOURCE = """
extern "C" __global__ void sweep(const double* __restrict__ u, double* __restrict__ next) {
    const long long row = SIZE + 2, plane = row * row;
    const int k = blockIdx.x * blockDim.x + threadIdx.x + 1;
    const int j = blockIdx.y * blockDim.y + threadIdx.y + 1;
    const int i = blockIdx.z * blockDim.z + threadIdx.z + 1;
    if (i > SIZE || j > SIZE || k > SIZE) return;
    const long long at = i * plane + j * row + k;
    const double around =
        u[at - plane] + u[at + plane] + u[at - row] + u[at + row] + u[at - 1] + u[at + 1];
    next[at] = u[at] + 0.1 * (around - 6.0 * u[at]);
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

SWEEP_BLOCKS = [(256, 1, 1), (128, 2, 1), (64, 4, 1), (128, 4, 1), (128, 2, 2), (64, 2, 2)]
TRIAD_BLOCK = 256
# Waiting for the device takes a few percent of one launch, so several share a wait.
LAUNCHES_PER_WAIT = 10


def compile_kernel(source: str, name: str, size: int) -> Callable[..., None]:
    kernel: Callable[..., None] = cp.RawKernel(f"#define SIZE {size}\n{source}", name)
    return kernel


def launch_seconds(launch: Callable[[], None]) -> float:
    def batch() -> None:
        for _ in range(LAUNCHES_PER_WAIT):
            launch()
        cp.cuda.Device().synchronize()

    return median_seconds(batch) / LAUNCHES_PER_WAIT


def sweep(size: int) -> None:
    kernel = compile_kernel(SWEEP_SOURCE, "sweep", size)
    start = cp.random.random((size + 2,) * 3)
    arrays = [start.copy(), start.copy()]

    def step(block: tuple[int, int, int]) -> None:
        kernel(tuple(math.ceil(size / threads) for threads in block), block, tuple(arrays))
        arrays.reverse()

    best = min(SWEEP_BLOCKS, key=lambda block: launch_seconds(partial(step, block)))
    # Tuning has smoothed the data, and a sweep that does nothing would pass on a steady state.
    for array in arrays:
        array[...] = start
    seconds = launch_seconds(partial(step, best))
    check_sweep(before=arrays[1], after=arrays[0])
    report("sweep", SWEEP_BYTES_PER_CELL * size**3, seconds, setting="x".join(map(str, best)))


def triad(size: int) -> None:
    kernel = compile_kernel(TRIAD_SOURCE, "triad", size)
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
    cases = {"sweep": sweep, "triad": triad, "copy": copy}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("case", nargs="?", choices=cases, help="default: all of them")
    parser.add_argument("--size", type=positive, default=512, help="interior cells on each axis")
    options = parser.parse_args()
    cp.random.seed(1)
    for name in [options.case] if options.case else cases:
        cases[name](options.size)


if __name__ == "__main__":
    main()
