# shellcheck shell=bash
# What the stack installer needs from the host: tools, a Debian mirror and Debian's signing keys.

as_root() {
    if ((EUID == 0)); then
        "$@"
    elif command -v sudo >/dev/null; then
        echo "stacks: asking for privilege to run: $*" >&2
        sudo "$@"
    else
        fail "this needs privilege, and sudo is missing; ask an administrator to run: $*"
    fi
}

configured_mirror() {
    # shellcheck disable=SC2016 # apt's own placeholders
    env -u APT_CONFIG apt-get indextargets --format '$(REPO_URI)' 'Label: Debian' 2>/dev/null | sed -n 1p
}

# The user's choice, else the mirror that a Debian host uses, else debootstrap's default.
debian_mirror() {
    local mirror=${OMPHIP_DEBIAN_MIRROR:-$(configured_mirror)} script
    if [[ -z $mirror ]] && script=$(PATH=$PATH:/usr/sbin command -v debootstrap); then
        mirror=$(sed -n 's/^DEF_MIRROR="\(.*\)"$/\1/p' "$script")
    fi
    echo "$mirror"
}

debian_keyring() {
    echo "${OMPHIP_DEBIAN_KEYRING:-/usr/share/keyrings/debian-archive-keyring.gpg}"
}

have_tools() {
    command -v apt-get >/dev/null && command -v dpkg-deb >/dev/null && command -v bwrap >/dev/null &&
        [[ -r $(debian_keyring) && -n $(debian_mirror) ]]
}

install_tools() {
    if command -v dnf >/dev/null; then
        as_root dnf install -y apt dpkg bubblewrap debian-keyring debootstrap
    elif command -v pacman >/dev/null; then
        as_root pacman -S --needed --noconfirm apt dpkg bubblewrap debian-archive-keyring debootstrap
    elif command -v apt-get >/dev/null; then
        as_root sh -c 'apt-get update -qq && apt-get install -qq -y bubblewrap debian-archive-keyring debootstrap'
    fi
}

require_tools() {
    [[ $(uname -m) == x86_64 ]] || fail "the stacks need an x86-64 host, and this is $(uname -m)"
    [[ -z ${OMPHIP_DEBIAN_KEYRING:-} || -r $OMPHIP_DEBIAN_KEYRING ]] ||
        fail "cannot read OMPHIP_DEBIAN_KEYRING, $OMPHIP_DEBIAN_KEYRING"
    have_tools || install_tools || true
    have_tools || fail "install apt, dpkg, bubblewrap, Debian's archive keyring and debootstrap" \
        "(OMPHIP_DEBIAN_KEYRING and OMPHIP_DEBIAN_MIRROR can stand in for the last two)"
    bwrap --ro-bind / / true ||
        fail "no permission to make a user namespace, which bwrap needs; an administrator can allow it" \
            "(sysctl user.max_user_namespaces, or on Ubuntu kernel.apparmor_restrict_unprivileged_userns)"
}
