#!/usr/bin/env python3
"""Sets the fields of `halofield run wakefield` beside those of WarpX's own run of that case.

    python3 benches/peers/compare_wake.py --command target/release/halofield --plot wake.png

It needs NumPy, h5py and Matplotlib. WarpX is installed from conda-forge on first use.

Our pulse is in the box at the start. WarpX's comes from an antenna at that place, so its run begins
earlier, and its window waits until the peak has left the antenna.
"""

import argparse
import math
import tempfile
from pathlib import Path

import h5py
import matplotlib.pyplot as plt
import numpy as np

import install
from compare import executable
from install import run
from measure import Array

C = 299_792_458.0
LENGTH, WIDTH, CELLS = 48e-6, 56e-6, (1920, 48)
DT = 0.95 / (C * math.hypot(CELLS[0] / LENGTH, CELLS[1] / WIDTH))
STEPS = round(46e-6 / C / DT)
# Three durations of the pulse.
EARLIER_STEPS = 644

WARPX_INPUT = f"""
my_constants.n = 4.3549e24
my_constants.wp = sqrt(n*q_e*q_e/(epsilon0*m_e))
max_step = {EARLIER_STEPS + STEPS}
amr.n_cell = {CELLS[1]} {CELLS[0]}
amr.max_level = 0
geometry.dims = 2
geometry.prob_lo = {-WIDTH / 2} 0
geometry.prob_hi = {WIDTH / 2} {LENGTH}
boundary.field_lo = periodic pec
boundary.field_hi = periodic pec
warpx.const_dt = {DT}
warpx.use_filter = 0
warpx.verbose = 0
warpx.do_moving_window = 1
warpx.moving_window_dir = z
warpx.moving_window_v = 1
warpx.start_moving_window_step = {EARLIER_STEPS}
algo.particle_shape = 2
particles.species_names = electrons
electrons.species_type = electron
electrons.injection_style = NUniformPerCell
electrons.num_particles_per_cell_each_dim = 2 2
electrons.zmin = 45.e-6
electrons.profile = constant
electrons.density = n
electrons.momentum_distribution_type = at_rest
electrons.do_continuous_injection = 1
lasers.names = pulse
pulse.profile = Gaussian
pulse.position = 0 0 33.e-6
pulse.direction = 0 0 1
pulse.polarization = 0 1 0
pulse.a0 = 0.1
pulse.wavelength = 0.8e-6
pulse.profile_waist = 12.e-6
pulse.profile_duration = 2/wp
pulse.profile_t_peak = {EARLIER_STEPS * DT}
pulse.profile_focal_distance = 0
diagnostics.diags_names = dump
dump.diag_type = Full
dump.format = openpmd
dump.openpmd_backend = h5
dump.intervals = {EARLIER_STEPS + STEPS}:
dump.fields_to_plot = Ex Ey Ez
dump.write_species = 0
"""

# Each has our component and WarpX's. Its window moves along z.
FIELDS = {"along": ("x", "z"), "across": ("y", "x"), "laser": ("z", "y")}


def last_field(folder: Path, component: str) -> tuple[Array, float]:
    """That of E with a row for each place along the window, and where the window begins."""
    with h5py.File(max(folder.rglob("*.h5"))) as file:
        (step,) = file["data"].values()
        e = step[file.attrs["meshesPath"].decode()]["E"]
        along = e[component].shape.index(CELLS[0])
        return np.moveaxis(e[component][...], along, 0), e.attrs["gridGlobalOffset"][along]


def envelope(wave: Array) -> Array:
    """The two pulses differ in the phase of their carrier, which this takes out."""
    modes = np.fft.fft(wave, axis=0)
    modes[len(modes) // 2 :] = 0
    return np.abs(2 * np.fft.ifft(modes, axis=0))


def both_runs(command: Path, folder: Path) -> dict[str, tuple[Array, Array]]:
    """Our fields and WarpX's, on the cells that both have."""
    run([command, "run", "wakefield", "--dump-every", str(STEPS), "--out", folder / "ours"])
    (folder / "inputs").write_text(WARPX_INPUT)
    outputs = [f"dump.file_prefix={folder / 'warpx'}", f"warpx.used_inputs_file={folder / 'used'}"]
    run([install.warpx_program(axes=2), folder / "inputs", *outputs])
    pairs = {}
    for name, components in FIELDS.items():
        ours, start = last_field(folder / "ours", components[0])
        theirs, their_start = last_field(folder / "warpx", components[1])
        lead = round((their_start - start) / LENGTH * CELLS[0])
        shared = CELLS[0] - abs(lead)
        pair = ours[max(lead, 0) :][:shared], theirs[max(-lead, 0) :][:shared]
        pairs[name] = (envelope(pair[0]), envelope(pair[1])) if name == "laser" else pair
    return pairs


def plot(pairs: dict[str, tuple[Array, Array]], path: Path) -> None:
    figure, rows = plt.subplots(len(pairs), 3, figsize=(12, 7), layout="constrained")
    extent = (0, 1e6 * LENGTH, -5e5 * WIDTH, 5e5 * WIDTH)
    for row, (name, (ours, theirs)) in zip(rows, pairs.items(), strict=True):
        most = np.abs(theirs).max()
        panels = {"halofield": ours, "WarpX": theirs, "difference": ours - theirs}
        for axes, (title, values) in zip(row, panels.items(), strict=True):
            image = axes.imshow(values.T, "RdBu_r", aspect="auto", origin="lower", extent=extent)
            image.set_clim(-most, most)
            axes.set(title=f"{name}: {title}", xlabel="in the window (µm)", ylabel="across (µm)")
        figure.colorbar(image, ax=row, label="E (V/m)")
    figure.savefig(path)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--command", type=executable, required=True, metavar="PATH")
    parser.add_argument("--plot", type=Path, metavar="PATH")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        pairs = both_runs(options.command, Path(folder))
    for name, (ours, theirs) in pairs.items():
        distance = np.linalg.norm(ours - theirs) / np.linalg.norm(theirs)
        share = np.vdot(ours, theirs) / np.vdot(theirs, theirs)
        print(f"{name:7} {share:.4f} of WarpX's, and {100 * distance:.1f}% from it in the 2-norm")
    if options.plot:
        plot(pairs, options.plot)


if __name__ == "__main__":
    main()
