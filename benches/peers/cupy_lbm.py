"""D3Q19 lattice Boltzmann in CUDA, through CuPy, as `benches/lattice_boltzmann.rs` has it.

Each direction has an array of its own, with no ghosts: the kernel wraps its indices.
"""

import argparse
import itertools
import math
from functools import partial

import cupy as cp

from cupy_sweep import compile_kernel, launch_seconds
from measure import check_close, positive, report

SOURCE = """
constexpr long long cells = (long long)SIZE * SIZE * SIZE;

__device__ inline int wrap(int at) { return at < 0 ? SIZE - 1 : at == SIZE ? 0 : at; }

extern "C" __global__ void step(
    const REAL* __restrict__ f, REAL* __restrict__ next, const unsigned* __restrict__ solid
) {
    constexpr int links[19][3] = {LINKS};
    const int k = blockIdx.x * blockDim.x + threadIdx.x;
    const int j = blockIdx.y * blockDim.y + threadIdx.y, i = blockIdx.z;
    if (j >= SIZE || k >= SIZE) return;
    const int own = (i * SIZE + j) * SIZE + k;
    if (HAS_MASK && solid[own]) return;
    REAL pulled[19], density = 0, flow[3] = {};
#pragma unroll
    for (int q = 0; q < 19; ++q) {
        const int* link = links[q];
        const int from = (wrap(i - link[0]) * SIZE + wrap(j - link[1])) * SIZE + wrap(k - link[2]);
        pulled[q] = HAS_MASK && solid[from] ? f[(18 - q) * cells + own] : f[q * cells + from];
        density += pulled[q];
        for (int axis = 0; axis < 3; ++axis) if (link[axis]) flow[axis] += link[axis] * pulled[q];
    }
    const REAL volume = 1 / density;
    REAL rest = 1;
    for (REAL& speed : flow) {
        speed *= volume;
        rest -= REAL(1.5) * speed * speed;
    }
#pragma unroll
    for (int q = 0; q < 19; ++q) {
        REAL along = 0;
        int moves = 0;
        for (int axis = 0; axis < 3; ++axis) {
            if (links[q][axis]) along += 3 * links[q][axis] * flow[axis], ++moves;
        }
        const REAL share = moves == 0 ? REAL(1) / 3 : moves == 1 ? REAL(1) / 18 : REAL(1) / 36;
        const REAL target = share * density * (rest + along + REAL(0.5) * along * along);
        next[q * cells + own] = pulled[q] + REAL(RELAXATION) * (target - pulled[q]);
    }
}
"""

# In this order, the opposite of link q is link 18 - q.
LINKS = [link for link in itertools.product((-1, 0, 1), repeat=3) if 0 in link]
BLOCKS = [(64, 1, 1), (128, 1, 1), (256, 1, 1), (64, 2, 1), (64, 4, 1), (128, 2, 1)]
RELAXATION = 1.2
RADIUS = 0.1


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("case", choices=["bounce-back", "open-f32"])
    parser.add_argument("--size", type=positive, default=256)
    options = parser.parse_args()
    size, has_mask = options.size, options.case == "bounce-back"
    kernel = compile_kernel(
        SOURCE,
        "step",
        REAL="double" if has_mask else "float",
        SIZE=size,
        HAS_MASK=int(has_mask),
        RELAXATION=RELAXATION,
        LINKS=", ".join(f"{{{a}, {b}, {c}}}" for a, b, c in LINKS),
    )
    distances = ((cp.indices((size,) * 3) + 0.5) / size - 0.5) ** 2
    solid = ((distances.sum(axis=0) < RADIUS**2) & has_mask).astype(cp.uint32)
    cp.random.seed(1)
    f = 0.05 + 0.001 * cp.random.random((19, *solid.shape), cp.float64 if has_mask else cp.float32)
    result = f.copy()

    def step(block: tuple[int, int, int]) -> None:
        kernel(tuple(math.ceil(size / threads) for threads in block), block, (f, result, solid))

    best = min(BLOCKS, key=lambda block: launch_seconds(partial(step, block), timed_runs=3))
    seconds = launch_seconds(partial(step, best))
    masses = [array.sum(dtype=cp.float64) for array in (result, f)]
    check_close("mass", masses[0] / masses[1], 1, 10 * cp.finfo(f.dtype).eps)
    report(options.case, 2 * f.nbytes, seconds, setting="x".join(map(str, best)))


if __name__ == "__main__":
    main()
