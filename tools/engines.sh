# shellcheck shell=bash disable=SC2154 # ./dev sets the rest
# What `./dev test containers` and `./dev test podman5` add to the staged tests. Both functions extend `suite`.

add_testcontainers() {
    /usr/bin/python3 -m pip install -q --root-user-action=ignore --no-warn-conflicts --target "$staged/testcontainers" testcontainers==4.15.0
    chmod -R a+rX "$staged/testcontainers"
    suite+=("BERM_TEST_TESTCONTAINERS=$staged/testcontainers")
}

# conda-forge's Podman 5 and crun, with its Docker client and Buildx. They hold their own path, so they are installed in place.
add_podman5() {
    ((EUID == 0)) || die "this suite starts Docker's daemon and makes a mount namespace. Run it as root"
    command -v micromamba >/dev/null || die "Podman 5 comes from conda-forge. Install micromamba"
    micromamba create -q -y --always-copy -p "$staged/podman5" -c conda-forge podman=5 crun docker-cli docker-buildx
    chmod -R a+rX "$staged/podman5"
    suite+=("BERM_TEST_PODMAN=$staged/podman5/bin")
    # crun refuses a machine that has both kinds of control group, so the tests see only the newer kind.
    [[ ! -d /sys/fs/cgroup/unified ]] ||
        as_unprivileged=(unshare --mount sh -ec 'mount --bind /sys/fs/cgroup/unified /sys/fs/cgroup; exec "$@"' sh "${as_unprivileged[@]}")
}
