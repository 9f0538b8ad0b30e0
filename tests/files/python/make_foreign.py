"""Writes openPMD files with h5py, in the ways of other codes, for foreign.rs to read.

Each has one step 7 of 8x12x16 periodic cells, whose `rho` is its electrons' charge: deposited on
the nodes with cloud-in-cell, divided by the cell's volume, and averaged over each cell's nodes.
"""

import itertools
import sys
from pathlib import Path

import h5py
import numpy as np

CELLS = np.array([8, 12, 16])
SPACING = np.array([2e-6, 3e-6, 5e-6])
ORIGIN = np.array([-4e-6, 0.0, 1e-5])
MASS, CHARGE = 9e-31, -1.6e-19
ROWS = np.arange(500)
WEIGHTS = 1.0 + ROWS % 7
IN_CELLS = np.random.default_rng(1).random((len(ROWS), 3)) * CELLS


def density() -> np.ndarray:
    nodes, lower = np.zeros(CELLS), np.floor(IN_CELLS).astype(int)
    corners = list(itertools.product([0, 1], repeat=3))
    for corner in corners:
        share = np.prod(1 - abs(IN_CELLS - lower - corner), axis=1)
        np.add.at(nodes, tuple(((lower + corner) % CELLS).T), CHARGE * WEIGHTS * share)
    around = [np.roll(nodes, np.negative(corner), axis=(0, 1, 2)) for corner in corners]
    return np.mean(around, axis=0) / SPACING.prod()


def add(group: h5py.Group, name: str, data: np.ndarray, unit: float, style: dict) -> h5py.Dataset:
    options = dict(style)
    if options.pop("chunked", False):
        options["chunks"] = (5, 7, 3) if data.ndim == 3 else (64,)
    if unlimited := options.pop("unlimited", 0):
        options["maxshape"] = [None if a < unlimited else n for a, n in enumerate(data.shape)]
    if options.pop("compact", False):
        options["dcpl"] = h5py.h5p.create(h5py.h5p.DATASET_CREATE)
        options["dcpl"].set_layout(h5py.h5d.COMPACT)
    data = data.astype(data.dtype.newbyteorder(options.pop("order", "<")))
    dataset = group.create_dataset(name, data=data, **options)
    dataset.attrs["unitSI"] = unit
    return dataset


def add_constant(group: h5py.Group, name: str, value: float, shape: list[int]) -> h5py.Group:
    constant = group.create_group(name)
    constant.attrs.update(value=value, shape=np.array(shape, dtype=np.uint64), unitSI=1.0)
    return constant


def add_meshes(meshes: h5py.Group, stored: str, order: str, style: dict) -> None:
    axes = ["xyz".index(label) for label in stored]
    listed = axes if order == "C" else axes[::-1]
    rho = add(meshes, "rho", density().transpose(axes) / 4, 4.0, style)
    counting = np.arange(CELLS.prod(), dtype=np.int16).reshape(CELLS) - 100
    components = [
        add(meshes, "B/x", counting.transpose(axes), 0.5, style),
        add_constant(meshes, "B/y", 2.5, list(CELLS[axes])),
    ]
    for component in [rho, *components]:
        component.attrs["position"] = np.array([0.5, 0.5, 0.5 * (component == rho)])[listed]
    for record in [rho, meshes["B"]]:
        record.attrs.update(
            geometry=np.bytes_("cartesian"),
            dataOrder=order,
            axisLabels=np.array(list("xyz"), dtype="S1")[listed],
            gridSpacing=SPACING[listed] * 1e6,
            gridGlobalOffset=ORIGIN[listed] * 1e6,
            gridUnitSI=1e-6,
        )
    add(meshes, "modes", np.ones((1, 2, 2)), 1.0, {}).attrs["geometry"] = "thetaMode"


def add_species(particles: h5py.Group, style: dict) -> None:
    electrons = particles.create_group("e")
    for axis, label in enumerate("xyz"):
        cells = IN_CELLS[:, axis] + ORIGIN[axis] / SPACING[axis]
        whole = np.floor(cells).astype(np.int32)
        add(electrons, f"position/{label}", cells - whole, SPACING[axis], style)
        add(electrons, f"positionOffset/{label}", whole, SPACING[axis], style)
    weighted = [
        add(electrons, "weighting", WEIGHTS.astype(np.float32), 1.0, style),
        add(electrons, "momentum/z", ROWS * WEIGHTS, 1e-24, style).parent,
        add(electrons, "charge", WEIGHTS, CHARGE, style),
    ]
    for record in weighted:
        record.attrs.update(macroWeighted=np.uint32(1), weightingPower=1.0)
    mass = add_constant(electrons, "mass", MASS, [len(ROWS)])
    mass.attrs.update(macroWeighted=np.uint32(0), weightingPower=1.0)
    add(electrons, "id", ROWS.astype(np.uint64) + np.uint64(2**63), 1.0, style)
    add(particles, "probes/position/z", np.array([1.0, 2.0]), 1.0, {})


def write(name: str, stored: str, order: str, style: dict, **options: object) -> h5py.File:
    file = h5py.File(Path(sys.argv[1]) / f"{name}.h5", "w", **options)
    file.attrs.update(openPMD=np.bytes_("1.1.0"), meshesPath="fields/", particlesPath="particles/")
    for step in [3, 7]:
        file.create_group(f"data/{step}").attrs.update(time=float(step), timeUnitSI=0.5)
    add_meshes(file.create_group("data/7/fields"), stored, order, style)
    add_species(file.create_group("data/7/particles"), style)
    return file


PACKED = {"chunked": True, "compression": "gzip", "shuffle": True, "fletcher32": True}
V110 = ("v110", "v110")
write("packed", "zyx", "C", PACKED).close()
write("v110", "yzx", "C", PACKED, libver=V110).close()
write("growing", "zxy", "C", {"chunked": True, "unlimited": 1}, libver=V110).close()
write("fortran", "zyx", "F", {"order": ">"}, userblock_size=1024).close()
write("compact", "xyz", "C", {"compact": True}).close()
write("lzf", "xyz", "C", {"chunked": True, "compression": "lzf"}).close()
write("v200", "xyz", "C", PACKED, libver="latest").close()
write("tree", "xyz", "C", {**PACKED, "unlimited": 2}, libver=V110).close()

with write("beyond", "xyz", "C", {}) as file:
    fields, species = file["data/7/fields"], file["data/7/particles"]
    attributes = dict(fields["rho"].attrs)
    large = {"shape": (256, 256, 256), "chunks": (256, 256, 256), "compression": "gzip"}
    for name, options in [
        ("unwritten", {"shape": CELLS, "chunks": (4, 4, 4)}),
        ("external", {"shape": CELLS, "external": [("absent.raw", 0, 8 * CELLS.prod())]}),
        ("large", large),
    ]:
        fields.create_dataset(name, dtype=float, **options).attrs.update(attributes)
    add_constant(species, "many/position/x", 1.0, [2**40])

# HDF5 keeps links in one way in its default format, and in another in its newer ones.
for name, formats in [("linked", None), ("linked110", V110)]:
    with write(name, "xyz", "C", {}, libver=formats) as file:
        records = ["weighting", "positionOffset", "momentum/z"]
        for number, path in enumerate(["fields/B/x", *(f"particles/e/{r}" for r in records)]):
            file.move(f"data/7/{path}", f"moved{number}")
            file[f"data/7/{path}"] = h5py.SoftLink(f"/moved{number}")

for name, link in [
    ("elsewhere", h5py.ExternalLink("packed.h5", "/data/7/particles/e/weighting")),
    ("dangling", h5py.SoftLink("/absent")),
]:
    with write(name, "xyz", "C", {}) as file:
        del file["data/7/particles/e/weighting"]
        file["data/7/particles/e/weighting"] = link

with write("uneven", "xyz", "C", {}) as file:
    add(file["data/7/particles"], "e/momentum/x", np.ones(3), 1.0, {})

with write("nested", "xyz", "C", {}) as file:
    nested = h5py.h5t.NATIVE_INT8
    for _ in range(1000):
        nested = h5py.h5t.vlen_create(nested)
    h5py.h5a.create(file["/"].id, b"nested", nested, h5py.h5s.create(h5py.h5s.NULL))
