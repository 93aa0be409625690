# shellcheck shell=bash
# Images made from Debian's packages, since no test may depend on a registry.

# Into build/images: base, postgres and redis.
need_images() {
    ! cat tools/images/*.* | cmp -s - build/images/built || return 0
    need_packages mmdebstrap uidmap
    local mirror release
    read -r mirror release < <(debian_mirror) || die "the images are made from Debian's packages, and apt has no Debian mirror here"
    /usr/bin/python3 -B tools/images build/images "$mirror" "$release"
    cat tools/images/*.* >build/images/built
}
