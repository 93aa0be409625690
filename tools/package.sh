# shellcheck shell=bash
# Makes the packages, and tries them on systems that have nothing else.

make_deb() {
    need_packages dpkg-dev file
    build
    rm -f build/packages/*.deb
    (umask 022 && cpack --config build/CPackConfig.cmake -B "$PWD/build/packages" >/dev/null)
    rm -rf build/packages/_CPack_Packages
}

# Fails unless the programs in a folder load glibc alone, and none of its symbols from after 2.31.
check_what_is_loaded() {
    local needs beyond
    needs=$(readelf --wide --dynamic --version-info "$1"/bin/* "$1"/libexec/berm/*) || die "cannot read the programs in $1"
    beyond=$(grep -oP '(Shared library: \[|Library r\w*path: \[|  Name: )\K[^] ]+' <<<"$needs" | sort -u |
        grep -vxE 'lib(c|m|dl|pthread)\.so\.[0-9]|ld-linux-.*|GLIBC_2\.([0-9]|[12][0-9]|3[01])(\.[0-9]+)?') || return 0
    die "the tarball would need more than glibc 2.31: ${beyond//$'\n'/ }"
}

# Takes a build folder.
version_in() {
    sed -n 's/^CMAKE_PROJECT_VERSION:.*=//p' "$1/CMakeCache.txt"
}

# Makes a tarball of the first folder, in the second.
pack_folder() {
    tar -czf "$2/${1##*/}.tar.gz" -C "${1%/*}" --sort=name --owner=0 --group=0 --numeric-owner --mode=u+w,go-w,a+rX "${1##*/}"
}

# Takes a machine as `uname -m` names it. The tarball for another machine than this goes into cross/.
make_tarball() {
    local machine=$1 folder=$PWD/build/tarball-$1 packages=$PWD/build/packages
    need_packages cmake ninja-build pkgconf python3 debian-archive-keyring
    if [[ $machine == "$(uname -m)" ]]; then
        need_packages g++-12
    else
        need_packages "g++-12-${machine/_/-}-linux-gnu" qemu-user
        packages+=/cross
    fi
    # The libraries are fetched each time, for their security updates. Their files' times do not show a change.
    rm -rf "$folder.new"
    tools/sysroot.sh "$machine" "$folder.new/sysroot"
    if ! diff -qr --no-dereference "$folder.new/sysroot" "$folder/sysroot" &>/dev/null; then
        rm -rf "$folder"
        mv "$folder.new" "$folder"
    fi
    rm -rf "$folder.new" "$folder/staged"
    cmake --preset default -B "$folder" --toolchain "$PWD/packaging/tarball/toolchain.cmake" "-DBERM_MACHINE=$machine" \
        "-DBERM_SYSROOT=$folder/sysroot" >/dev/null
    cmake --build "$folder" --parallel "$(nproc)"
    local name
    name=berm-$(version_in "$folder")-linux-$machine
    cmake --install "$folder" --strip --prefix "$folder/staged/$name" >/dev/null
    check_what_is_loaded "$folder/staged/$name"
    mkdir -p "$packages"
    rm -f "$packages"/berm-*-linux-"$machine".tar.gz
    pack_folder "$folder/staged/$name" "$packages"
}

make_packages() {
    (($#)) || set -- deb macos
    local kind
    for kind in "$@"; do
        [[ $kind =~ ^(deb|x86_64|aarch64|macos)$ ]] || die "there is no package '$kind'. Choose among deb, x86_64, aarch64 and macos"
    done
    uses_apt || die "the packages are made from Debian's libraries, with apt. Run this on Debian or Ubuntu, or in a container of either"
    for kind in "$@"; do
        case $kind in
            deb) make_deb ;;
            macos)
                make_tarball x86_64
                make_tarball aarch64
                make_macos_tarballs
                ;;
            *) make_tarball "$kind" ;;
        esac
    done
    find build/packages -type f | sort
}

# Takes Debian's releases by name.
run_install_tests() {
    ((EUID == 0)) || die "bootstrapping a system needs root. Run this as root"
    (($#)) || set -- bullseye bookworm trixie
    need_packages mmdebstrap
    [[ $* != *bullseye* ]] || command -v micromamba >/dev/null || die "Debian 11 gets its git from conda-forge. Install micromamba"
    # Only the tarball runs on Debian 11.
    if [[ $* == bullseye ]]; then make_packages "$(uname -m)"; else make_packages deb "$(uname -m)"; fi
    local release mirror
    mirror=$(debian_mirror) || die "the systems come from a Debian mirror, and apt has none"
    for release in "$@"; do
        tools/fresh-debian.sh "$release" "${mirror% *}"
    done
}
