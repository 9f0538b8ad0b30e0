"""A sort of random 32-bit keys with 32-bit values, as CuPy's argsort and two gathers."""

import argparse

import cupy as cp

from measure import Array, median_seconds, positive, report

# A key and a value, each read once and written once.
BYTES_PER_ITEM = 16


def sort_by_key(keys: Array, values: Array) -> tuple[Array, Array]:
    order = cp.argsort(keys)
    return keys[order], values[order]


def check_sort(keys: Array, positions: Array) -> None:
    """Ends the program unless the sort is ascending and stable, and values follow their keys."""
    sorted_keys, origins = sort_by_key(keys, positions)
    rises = sorted_keys[:-1] < sorted_keys[1:]
    keeps_order = (sorted_keys[:-1] == sorted_keys[1:]) & (origins[:-1] < origins[1:])
    if not ((rises | keeps_order).all() and (keys[origins] == sorted_keys).all()):
        raise SystemExit("the sort is wrong")


def sort(items: int) -> None:
    keys = (cp.random.random(items) * (2**32 - 1)).astype(cp.uint32)
    values = cp.arange(items, dtype=cp.uint32)

    def run() -> None:
        sort_by_key(keys, values)
        cp.cuda.Device().synchronize()

    seconds = median_seconds(run)
    check_sort(keys, values)
    report("sort", BYTES_PER_ITEM * items, seconds)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("case", nargs="?", choices=["sort"], help="the only one")
    parser.add_argument("--items", type=positive, default=2**26, help="keys to sort")
    options = parser.parse_args()
    cp.random.seed(1)
    sort(options.items)


if __name__ == "__main__":
    main()
