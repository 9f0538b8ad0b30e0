# Gives a test of several hosts a machine of its own. For scripts to source, after packages.sh.
# They set `root` to the checkout, and `missing` to the further packages that they lack.
# shellcheck disable=SC2154

# Takes the script's argument: a built halofield, or nothing. Runs the script again in namespaces of
# its own, and returns only there, in an empty folder, with halofield on the path. However the script
# ends, the kernel then removes its processes, devices and files, and it can reach no others' ports.
enter_sandbox() {
    if [[ ${1:-} != --inside ]]; then
        if ((EUID != 0)); then
            echo "error: making namespaces needs root; run this with sudo" >&2
            exit 2
        fi
        if (($# > 1)) || [[ $# == 1 && ! (-f $1 && -x $1) ]]; then
            echo "error: give the path of a halofield built with MPI, or nothing, and not \`$*\`" >&2
            exit 2
        fi
        has_program ip || missing+=(iproute2)
        has_program mpirun || missing+=(openmpi-bin)
        if (($# == 0)); then
            has_mpi_headers || missing+=(libopenmpi-dev)
            has_libclang || missing+=(libclang-dev)
        fi
        if ((${#missing[@]})); then
            install_packages "${missing[@]}"
        fi
        if (($# == 0)); then
            (cd "$root" && cargo build --locked --release -p halofield-cli --features mpi \
                --target-dir target)
        fi
        # In the background, so that a signal ends this shell at once, and the rest with it.
        setpriv --pdeathsig KILL unshare --kill-child --pid --mount-proc --net --uts --ipc \
            bash "$0" --inside "${1:-$root/target/release/halofield}" &
        wait $!
        exit
    fi
    if (($$ != 1)); then
        echo "error: --inside is only for the script's own use" >&2
        exit 2
    fi

    # The program is opened first, since the mounts may hide it.
    {
        mount -t tmpfs -o mode=755 tmpfs /run
        mount -t tmpfs tmpfs /dev/shm
        mkdir /run/{bin,tmp,work}
        cat >/run/bin/halofield
    } <"$2"
    chmod +x /run/bin/halofield
    cd /run/work || exit
    hostname login
    echo '127.0.0.1 localhost' >/run/hosts
    mount --bind /run/hosts /etc/hosts
    ip link set lo up

    # Settings of a real cluster must not lead here.
    unset "${!SLURM_@}" "${!SBATCH_@}" "${!SRUN_@}" "${!OMPI_@}" "${!PMIX_@}" "${!HALOFIELD_@}"
    export PATH=/run/bin:$PATH TMPDIR=/run/tmp
    # There may be more ranks than cores.
    export HALOFIELD_THREADS=1 OMPI_MCA_mpi_yield_when_idle=1
}

# Takes what must be so, and a command that tests it, whose output is shown if it fails.
check() {
    if "${@:2}" >check.log 2>&1; then
        echo "ok: $1"
    else
        echo "FAILED: $1"
        tail -n 20 ./*.log >&2
        exit 1
    fi
}

# Takes seconds, and a command that must succeed within them.
await() {
    local end=$((SECONDS + $1))
    until "${@:2}"; do
        ((SECONDS < end)) || return
        sleep 0.05
    done
}

# Takes a run's folder.
is_stepping() {
    [[ -f $1/energy.csv ]] && (($(wc -l <"$1/energy.csv") > 3))
}
