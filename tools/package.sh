# shellcheck shell=bash
# Makes the packages, and tries them on systems that have nothing else.

make_packages() {
    need_packages dpkg-dev file
    build
    rm -rf build/packages
    (umask 022 && cpack --config build/CPackConfig.cmake >/dev/null)
    rm -rf build/packages/_CPack_Packages
    ls build/packages/*
}

# Takes Debian's releases by name.
run_install_tests() {
    ((EUID == 0)) || die "bootstrapping a system needs root. Run this as root"
    (($#)) || set -- bookworm trixie
    need_packages mmdebstrap
    make_packages
    local release mirror
    mirror=$(debian_mirror) || die "the systems come from a Debian mirror, and apt has none"
    for release in "$@"; do
        tools/fresh-debian.sh "$release" "${mirror% *}"
    done
}
