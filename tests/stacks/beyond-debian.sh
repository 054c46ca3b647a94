# shellcheck shell=bash
# What a stack takes from outside Debian: a HIP release from conda-forge, and Python wheels. Also
# what it borrows from a Debian package that it cannot install.
# Each function fills one folder of the store, laid out like an unpacked Debian package, and adds
# it to the caller's `list`. The installer sets the variables that these functions read.
# shellcheck disable=SC2154

make_pip() {
    python3 -m venv --clear "$cache/pip" ||
        fail "$name needs pip; install Python with its venv module (python3-venv)"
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
    make_pip
    "$cache/pip/bin/pip" install --quiet --no-cache-dir --no-compile --requirement "$here/../../packaging/requirements-dist.txt" ||
        fail "pip cannot install the client for conda-forge; check the network and run this again"
    rm -rf "$cache/conda"
    # shellcheck disable=SC2086 # a list of words
    "$cache/pip/bin/python" "$here/conda_packages.py" "$cache/conda/$name" "$cache/conda/cache" $CONDA_PACKAGES ||
        fail "cannot install $CONDA_PACKAGES from conda-forge; check the network and run this again"
    mv "$cache/conda/$name"/{include,lib} "$1/usr"
    rm -rf "$cache/conda" "$cache/pip"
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

# Debian's LLVM has no runtime library for the GPU from release 22, so an older release lends its own.
borrow_device_runtime() {
    local package
    package=$(apt-get download -qq --print-uris "$DEVICE_RUNTIME" | awk '{ print $2, $3 }')
    fill_store "$package"
    find "$store/${package% *}" -path '*amdgcn*' -name libompdevice.a -exec cp {} "$1/usr" \;
}

# The arguments run a command in the new tree. A newer LLVM's host runtime would take the library's
# RPC client for its own, which differs, so that gets another name.
adapt_device_runtime() {
    # shellcheck disable=SC2016 # expanded by the inner shell
    "$@" --tmpfs /tmp --chdir /tmp /usr/bin/bash -euo pipefail -c '
        PATH=/usr/lib/llvm-$0/bin:/usr/bin
        clang --target=amdgcn-amd-amdhsa -nogpulib -flto -fvisibility=hidden -Xclang -mcode-object-version=none \
            -ffreestanding -O2 -c -x c - -o entry_points.o
        llvm-ar x /usr/libompdevice.a
        for member in $(llvm-ar t /usr/libompdevice.a); do
            llvm-dis <"$member" | sed s/__llvm_rpc_client/__older_rpc_client/g | llvm-as -o "new_$member"
        done
        mkdir -p "/usr/lib/llvm-$0/lib/amdgcn-amd-amdhsa"
        llvm-ar rc "/usr/lib/llvm-$0/lib/amdgcn-amd-amdhsa/libompdevice.a" new_* entry_points.o
    ' "${CLANG##*-}" <"$here/entry-points.c"
}

# The host's pip fetches the wheels that suit the stack's Python.
install_wheels() {
    local python
    python=$(sed -nE 's/^python3_([0-9]+\.[0-9]+).*/\1/p' <<<"$list")
    echo "$name: downloading the wheels $WHEELS"
    make_pip
    # shellcheck disable=SC2086 # a list of words
    "$cache/pip/bin/pip" install --quiet --no-cache-dir --no-compile --no-deps --only-binary :all: \
        --python-version "$python" --ignore-requires-python \
        --platform manylinux_2_28_x86_64 --platform manylinux2014_x86_64 \
        --target "$1/usr/lib/python3/dist-packages" $WHEELS ||
        fail "pip cannot install $WHEELS for Python $python; check the network and the versions in $conf"
    rm -rf "$cache/pip"
}
