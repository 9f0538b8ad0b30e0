"""Installs and builds the CPU peers under target/peers. Only the first use needs the network."""

import os
import shlex
import shutil
import subprocess
import sys
import tarfile
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[1]
PEERS = ROOT / "target" / "peers"
VENV = PEERS / "venv"

# Without py-cpuinfo, pystencils finds no vector instructions.
PYSTENCILS_PACKAGES = ["pystencils==2.0", "py-cpuinfo"]
LBMPY_PACKAGE = "lbmpy==2.0"
# Its source package holds Kokkos 3.4.
KOKKOS_PACKAGE, KOKKOS_PACKAGE_VERSION = "pykokkos-base", "0.0.7"
WARPX_PACKAGE = "warpx=26.10"

Command = Sequence[str | Path]


def run(command: Command, environment: Mapping[str, str] | None = None) -> str:
    """The output of a command run in the repository's root. A failure ends the program."""
    words = [str(word) for word in command]
    try:
        done = subprocess.run(words, cwd=ROOT, env=environment, capture_output=True, text=True)
    except OSError as error:
        raise SystemExit(f"cannot start {words[0]}: {error.strerror}") from error
    if done.returncode != 0:
        output = done.stdout + done.stderr
        raise SystemExit(f"{output}`{shlex.join(words)}` ended with status {done.returncode}")
    return done.stdout


def progress(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


def pip(*arguments: str) -> None:
    if not (VENV / "bin" / "pip").exists():
        run([sys.executable, "-m", "venv", VENV])
    run([VENV / "bin" / "python", "-m", "pip", "--disable-pip-version-check", *arguments])


def pystencils_python() -> Path:
    """An interpreter that has pystencils and lbmpy."""
    progress(f"Preparing pystencils in {VENV}")
    pip("install", *PYSTENCILS_PACKAGES, LBMPY_PACKAGE)
    return VENV / "bin" / "python"


def warpx_program(axes: int = 3) -> Path:
    """WarpX with OpenMP and no MPI."""
    prefix = PEERS / "warpx"
    program = prefix / "bin" / f"warpx.{axes}d"
    if not program.exists():
        installer = shutil.which("micromamba") or shutil.which("conda")
        if installer is None:
            raise SystemExit("WarpX comes from conda-forge; install micromamba or conda first")
        progress(f"Preparing WarpX in {prefix}")
        run([installer, "create", "-y", "-p", prefix, "-c", "conda-forge", WARPX_PACKAGE])
    return program


def kokkos_source() -> Path:
    source = PEERS / "kokkos-source"
    if not source.exists():
        PEERS.mkdir(parents=True, exist_ok=True)
        # Moved into place when whole, so that an interrupted run leaves nothing half done.
        with tempfile.TemporaryDirectory(dir=PEERS) as scratch:
            wanted = f"{KOKKOS_PACKAGE}=={KOKKOS_PACKAGE_VERSION}"
            pip("download", "--no-deps", "--no-binary", KOKKOS_PACKAGE, "--dest", scratch, wanted)
            name = f"{KOKKOS_PACKAGE}-{KOKKOS_PACKAGE_VERSION}"
            with tarfile.open(Path(scratch, f"{name}.tar.gz")) as archive:
                archive.extractall(scratch, filter="data")
            Path(scratch, name, "external", "kokkos").rename(source)
    return source


def cmake() -> Path:
    if installed := shutil.which("cmake"):
        return Path(installed)
    pip("install", "cmake")
    return VENV / "bin" / "cmake"


def kokkos_program() -> Path:
    """The Kokkos benchmark, rebuilt if its source has changed."""
    build = PEERS / "kokkos-build"
    progress(f"Preparing Kokkos in {build}")
    program = cmake()
    run([program, "-S", HERE / "kokkos", "-B", build, f"-DKOKKOS_SOURCE={kokkos_source()}"])
    run([program, "--build", build, "--parallel", str(os.cpu_count() or 1)])
    return build / "kokkos_sweep"
