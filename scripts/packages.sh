# Finds and installs system packages. For scripts to source.

has_program() {
    command -v "$1" >/dev/null
}

# Takes a regular expression for the name of a shared library.
has_library() {
    PATH=$PATH:/sbin:/usr/sbin ldconfig -p 2>/dev/null | grep "$1" >/dev/null
}

# Debian's mpicc comes with mpirun, but the headers that it needs do not.
has_mpi_headers() {
    echo '#include <mpi.h>' | "${MPICC:-mpicc}" -E -x c - >/dev/null 2>&1
}

# bindgen loads it to read those headers. Apple's command line tools include it.
has_libclang() {
    [[ -n ${LIBCLANG_PATH:-} || $(uname) == Darwin ]] || has_library 'libclang[-0-9]*\.so '
}

# Mesa's software adapter, on which the GPU tests run where there is no GPU.
has_lavapipe() {
    compgen -G '/usr/share/vulkan/icd.d/lvp_icd*.json' >/dev/null
}

# Takes Debian's names.
install_packages() {
    local as_root=()
    if ! has_program apt-get; then
        echo "error: this system has no apt-get; install its equivalents of these Debian" \
            "packages and try again: $*" >&2
        return 1
    fi
    if ((EUID != 0)); then
        if ! has_program sudo; then
            echo "error: packages are missing and there is no sudo; as root, run:" \
                "apt-get install $*" >&2
            return 1
        fi
        as_root=(sudo)
    fi
    echo "Installing $*" >&2
    "${as_root[@]}" apt-get update -qq
    "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
        apt-get install -y -qq --no-install-recommends "$@"
}
