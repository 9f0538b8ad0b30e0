"""cuFFT's real transform of a cube in f64, through CuPy, with the plan and the output kept."""

import argparse

import cupy as cp
from cupyx.scipy.fft import get_fft_plan

from measure import check_close, median_seconds, positive, report

TRANSFORMS_PER_WAIT = 20


def real(size: int) -> None:
    field = cp.random.random((size,) * 3) - 0.5
    spectrum = cp.zeros((size, size, size // 2 + 1), dtype=cp.complex128)
    plan = get_fft_plan(field, value_type="R2C")

    def batch() -> None:
        for _ in range(TRANSFORMS_PER_WAIT):
            plan.fft(field, spectrum, cp.cuda.cufft.CUFFT_FORWARD)
        cp.cuda.Device().synchronize()

    seconds = median_seconds(batch) / TRANSFORMS_PER_WAIT
    check_close("round trip", cp.fft.irfftn(spectrum, field.shape, axes=(0, 1, 2)), field)
    report("real", field.nbytes + spectrum.nbytes, seconds, size=str(size))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("case", nargs="?", choices=["real"], help="the only one")
    parser.add_argument("--sizes", type=positive, nargs="+", default=[128, 256, 512])
    options = parser.parse_args()
    cp.random.seed(1)
    for size in options.sizes:
        real(size)


if __name__ == "__main__":
    main()
