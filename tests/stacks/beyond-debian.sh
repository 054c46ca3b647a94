# shellcheck shell=bash
# What a stack takes from outside Debian: a HIP release from conda-forge, and Python wheels.
# Each function fills one folder of the store, laid out like an unpacked Debian package, and adds
# it to the caller's `list`. The installer sets the variables that these functions read.
# shellcheck disable=SC2154

# Fails before any download, so that a user without micromamba does not wait for nothing.
require_micromamba() {
    command -v micromamba >/dev/null ||
        fail "$name takes HIP $HIP_VERSION from conda-forge, and micromamba is not on PATH;" \
            "install it, or list the other stacks in OMPHIP_TEST_STACKS"
}

# add_to_store FOLDER FUNCTION: FUNCTION fills the folder that it is given, unless the store has it.
add_to_store() {
    local partial=$store/$1.partial
    if [[ ! -d $store/$1 ]]; then
        rm -rf "$partial"
        mkdir -p "$partial"/{etc,usr}
        "$2" "$partial"
        mv -T "$partial" "$store/$1"
    fi
    list+=$'\n'"$1 0"
}

# Dependencies are left out: conda's C++ and OpenMP libraries would hide Debian's.
install_conda_packages() {
    echo "$name: downloading $CONDA_PACKAGES from conda-forge"
    # shellcheck disable=SC2086 # a list of words
    micromamba create --yes --quiet --no-rc --no-deps --always-copy --override-channels --channel conda-forge \
        --root-prefix "$cache/conda" --prefix "$cache/conda/$name" $CONDA_PACKAGES ||
        fail "micromamba cannot install $CONDA_PACKAGES; check the network and run this again"
    mv "$cache/conda/$name"/{include,lib} "$1/usr"
    rm -rf "$cache/conda"
}

# conda-forge has no HIP headers. Debian's, of the same major version, describe the same ABI. They
# are given the runtime's version number, so that a program leaves out the calls that it lacks.
install_hip_headers() {
    local header_package minor=${HIP_VERSION#*.}
    header_package=$(apt-get download -qq --print-uris "$HIP_HEADERS" | awk '{ print $2, $3 }')
    [[ $header_package == libamdhip64-dev_"${HIP_VERSION%.*}".* ]] ||
        fail "$HIP_HEADERS is no longer HIP ${HIP_VERSION%.*}; set OMPHIP_DEBIAN_MIRROR to a snapshot where it is"
    fill_store "$header_package"
    cp -a "$store/${header_package% *}"/usr/{include,share} "$1/usr"
    sed -i -E "s/(HIP_VERSION_MINOR[ =])[0-9]+/\1$minor/" "$1"/usr/{include/hip/hip_version.h,share/hip/version}
}

# The host's pip fetches the wheels that suit the stack's Python.
install_wheels() {
    local python
    python=$(sed -nE 's/^python3_([0-9]+\.[0-9]+).*/\1/p' <<<"$list")
    echo "$name: downloading the wheels $WHEELS"
    python3 -m venv --clear "$cache/pip" ||
        fail "$name needs pip for its wheels; install Python with its venv module (python3-venv)"
    # shellcheck disable=SC2086 # a list of words
    "$cache/pip/bin/pip" install --quiet --no-cache-dir --no-compile --no-deps --only-binary :all: \
        --python-version "$python" --ignore-requires-python \
        --platform manylinux_2_28_x86_64 --platform manylinux2014_x86_64 \
        --target "$1/usr/lib/python3/dist-packages" $WHEELS ||
        fail "pip cannot install $WHEELS for Python $python; check the network and the versions in $conf"
    rm -rf "$cache/pip"
}
