"""Writes the same four electrons as openPMD files, in the ways of several codes.

They are at X, Y and Z with the velocity V, and stand for 1, 2, 3 and 4 real ones.
"""

import sys
from pathlib import Path

import h5py
import numpy as np
from scipy.constants import c, e, m_e, m_p

POSITION = {
    "x": [1e-3, 3e-3, 5e-3, 7e-3],
    "y": [2e-3, 2e-3, 4e-3, 6e-3],
    "z": [8e-3, 6e-3, 4e-3, 2e-3],
}
V = {"x": 1e5, "y": 2e5, "z": 3e5}
WEIGHTS = np.array([1.0, 2.0, 3.0, 4.0])
TIMES = np.array([-2e-9, 4e-9, 2e-9, -3e-9])
SPECIES = "data/5/particles/electrons"


def put(group: h5py.Group, name: str, data: object, unit: object = 1.0) -> h5py.HLObject:
    """Replaces a component. A single number becomes a constant."""
    group.pop(name, None)
    if np.isscalar(data):
        component = group.create_group(name)
        component.attrs.update(value=data, shape=np.array([4], dtype=np.uint64))
    else:
        component = group.create_dataset(name, data=data)
    component.attrs["unitSI"] = unit
    return component


def add_mesh(file: h5py.File, name: str, labels: str, dtype: type = float) -> None:
    shape = [2] * len(labels)
    mesh = put(file, f"data/5/meshes/{name}", np.arange(np.prod(shape), dtype=dtype).reshape(shape))
    mesh.attrs.update(
        geometry="cartesian",
        dataOrder="C",
        axisLabels=list(labels),
        gridSpacing=np.ones(len(labels)),
        gridGlobalOffset=np.zeros(len(labels)),
        gridUnitSI=1.0,
        position=np.full(len(labels), 0.5, dtype=dtype),
        timeOffset=0.0,
    )


def standard(name: str, **options: object) -> h5py.File:
    file = h5py.File(Path(sys.argv[1]) / f"{name}.h5", "w", **options)
    file.attrs.update(
        openPMD="1.1.0", basePath="/data/%T/", meshesPath="meshes/", particlesPath="particles/"
    )
    file.create_group("data/5").attrs.update(time=2.5, timeUnitSI=1e-9)
    electrons = file.create_group(SPECIES)
    for axis in "xyz":
        put(electrons, f"position/{axis}", POSITION[axis])
        put(electrons, f"positionOffset/{axis}", 0.0)
        put(electrons, f"momentum/{axis}", np.full(4, m_e * V[axis]))
    for record, data in [("weighting", WEIGHTS), ("mass", m_e), ("charge", -e)]:
        put(electrons, record, data)
    add_mesh(file, "rho", "xy")
    return file


def beam_physics(name: str, path: str, base: str, particles: str) -> h5py.File:
    """With momenta in eV/c beside an offset, and the weights as charges."""
    file = h5py.File(Path(sys.argv[1]) / f"{name}.h5", "w")
    file.attrs.update(
        openPMD="2.0.0",
        openPMDextension="BeamPhysics;SpeciesType",
        basePath=base,
        particlesPath=particles,
    )
    bunch = file.require_group(path)
    bunch.attrs.update(speciesType="electron", numParticles=4)
    for axis in "xyz":
        put(bunch, f"position/{axis}", POSITION[axis], 1)
        put(
            bunch,
            f"momentum/{axis}",
            np.full(4, m_e * V[axis] * c / e - 100 * (axis == "z")),
            e / c,
        )
    put(bunch, "momentumOffset/z", 100.0, e / c).attrs["shape"] = 4
    put(bunch, "weight", WEIGHTS * e)
    put(bunch, "particleStatus", 1, 1)
    bunch["id"] = np.arange(4)
    return file


def long_doubles(file: h5py.File) -> None:
    wide = np.longdouble
    file["data/5"].attrs.update({f"note{n}": wide(n) for n in range(40)}, time=wide(2.5))
    add_mesh(file, "rho", "xy", wide)
    put(file[SPECIES], "position/x", np.array(POSITION["x"], dtype=wide) * -4, wide(-0.25))
    put(file[SPECIES], "weighting", (3 * WEIGHTS).astype(np.float16), 1 / 3)
    put(file[SPECIES], "mass", wide(m_e))
    put(file[SPECIES], "momentum/z", m_e * V["z"] * WEIGHTS)
    for axis in "xy":
        put(file[SPECIES], f"momentum/{axis}", m_e * V[axis] * WEIGHTS)
    file[SPECIES]["momentum"].attrs.update(macroWeighted=True, weightingPower=wide(1))


def soft_links(file: h5py.File) -> None:
    for number, path in enumerate([SPECIES, "data/5/meshes/rho", "data/5"]):
        file.move(path, f"moved{number}")
        file[path] = h5py.SoftLink(f"/moved{number}")
    # So many that their index has three levels, and their heap a table within its table.
    for step in range(6, 2006):
        file[f"data/{'0' * 300}{step}"] = h5py.SoftLink("5")


# HDF5 keeps links and attributes in one way in its default format, and in another in newer ones.
for suffix, formats in [("", None), ("110", ("v110", "v110"))]:
    for change in [long_doubles, soft_links]:
        with standard(change.__name__ + suffix, libver=formats) as file:
            change(file)

standard("plain").close()

with standard("momentum_offset") as file:
    put(file[SPECIES], "momentum/z", np.zeros(4))
    put(file[SPECIES], "momentumOffset/z", m_e * V["z"])

with standard("fbpic") as file:
    for name in ["charge", "mass", *(f"positionOffset/{axis}" for axis in "xyz")]:
        file[SPECIES][name].attrs["shape"] = np.array([1], dtype=np.uint64)
    file["data/5/meshes/rho"].attrs["geometry"] = "thetaMode"

with standard("variable_based") as file:
    file.move("data/5", "step")
    del file["data"]
    file.move("step", "data")
    file["data"].attrs["snapshot"] = 5
    file.attrs["iterationEncoding"] = "variableBased"

with standard("smilei") as file:
    file.attrs["software"] = "Smilei"
    for record in ["weighting", "mass"]:
        del file[SPECIES][record]
    for axis in "xyz":
        put(file[SPECIES], f"position/{axis}", np.array(POSITION[axis]) / 1e-4, 1e-4)
    put(file[SPECIES], "charge", np.full(4, -1, dtype=np.int16), e)
    put(file[SPECIES], "weight", WEIGHTS / 1e8, 1e20).attrs["unitDimension"] = [-3.0] + [0.0] * 6

with standard("version_2") as file:
    file.attrs["openPMD"] = "2.0.0"
    file["data/5/meshes/rho"].attrs.update(gridSpacing=[0.5, 4.0], gridUnitSI=[2.0, 0.25])
    del file["data/5/meshes/rho"].attrs["dataOrder"], file[SPECIES]["mass"].attrs["shape"]

with standard("neighbours") as file:
    particles = file["data/5/particles"]
    add_mesh(file, "f", "xyzt")
    put(particles, "rings/position/r", np.ones(4))
    put(particles, "worded/position/x", np.ones(4)).parent.attrs["macroWeighted"] = 1 + 0j
    put(particles, "HeI/position/x", h5py.Empty("f4"))
    put(particles, "HeI/mass", 4 * m_p).attrs["shape"] = [1]
    particles["far"] = h5py.ExternalLink("plain.h5", SPECIES)
    particles["lost"] = h5py.SoftLink("/absent")

with standard("linked_step") as file:
    file["data/6"] = h5py.ExternalLink("plain.h5", "data/5")

with standard("linked_meshes") as file:
    del file["data/5/meshes"]
    file["data/5/meshes"] = h5py.ExternalLink("plain.h5", "data/5/meshes")

with standard("warpx_2d") as file:
    put(file[SPECIES], "position/y", 0.0)

with standard("warpx_1d") as file:
    put(file[SPECIES], "position/x", 0.0)
    put(file[SPECIES], "position/y", np.zeros(4))

with standard("bare") as file:
    del file[SPECIES]["momentum"], file[SPECIES]["weighting"]

for name in ["velocity", "ux", "drift"]:
    with standard(name) as file:
        file[SPECIES].move("momentum", name)
        file[SPECIES][name].attrs["unitDimension"] = [
            float(name == "drift") * p for p in (1, 0, -1, 0, 0, 0, 0)
        ]

with standard("protons") as file:
    put(file[SPECIES], "mass", m_p)

with standard("ionised") as file:
    put(file[SPECIES], "charge", np.array([-1, -1, -2, -1]), e)

beam_physics("bunch_at_root", "/", "/", "/").close()
beam_physics("bunch_by_name", "particles/electron", "/", "particles").close()
beam_physics("bunch_at_screen", "screen/00005", "/screen/%T/", "./").close()

with beam_physics("carbon", "/", "/", "/") as file:
    file.attrs["speciesType"] = "#12C"

with beam_physics("carbon_2", "/", "/", "/") as file:
    file.attrs["speciesType"] = "#12C"
    put(file, "chargeState", 2)

for name, statuses in [
    ("some_dead", [1, 3, 0, 1]),
    ("all_dead", [2, 3, 0, 2]),
    ("unborn", [0] * 4),
]:
    with beam_physics(name, "/", "/", "/") as file:
        put(file, "particleStatus", np.array(statuses))
        put(file, "position/y", np.where(np.array(statuses) > 1, np.nan, POSITION["y"]))

# They cross z = 0 at times of their own, whose mean by weight is the offset.
for name, z in [("cathode", 0.0), ("clocks", 5e-3 + V["z"] * TIMES)]:
    with beam_physics(name, "/", "/", "/") as file:
        put(file, "position/z", z)
        put(file, "time", TIMES)
        put(file, "timeOffset", 1e-8)

with beam_physics("fast_screen", "/", "/", "/") as file:
    put(file, "position/z", 0.0)
    put(file, "time", TIMES * 1e-3)
    put(file, "momentumOffset/z", m_e * (2 * c - V["z"]) + 100 * e / c)
