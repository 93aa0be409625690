# shellcheck shell=bash
# The system packages that ./dev needs, and how it gets them.

die() {
    echo "dev: $*" >&2
    exit 2
}

is_installed() {
    [[ $(dpkg-query -W -f '${db:Status-Status}' "$1" 2>/dev/null) == installed ]]
}

apt_get() {
    local apt=(env DEBIAN_FRONTEND=noninteractive apt-get -qq "$@")
    if ((EUID == 0)); then
        "${apt[@]}"
    elif command -v sudo >/dev/null; then
        sudo "${apt[@]}"
    else
        die "this needs root, and there is no sudo. As root, run: apt-get $*"
    fi
}

update_package_lists() {
    [[ -n ${lists_updated:-} ]] || apt_get update
    lists_updated=yes
}

# On other distributions the build itself says what is missing.
need_packages() {
    command -v dpkg-query >/dev/null || return 0
    local missing=() package
    for package in "$@"; do
        is_installed "$package" || missing+=("$package")
    done
    ((${#missing[@]})) || return 0
    echo "Installing ${missing[*]}"
    update_package_lists
    apt_get install -y --no-install-recommends "${missing[@]}" >/dev/null
}

need_boost() {
    command -v dpkg-query >/dev/null || return 0
    [[ ! -f /usr/include/boost/json.hpp ]] || return 0
    update_package_lists
    # Debian 12's default Boost is older than Boost.JSON.
    if [[ $(apt-cache depends libboost-dev) == *libboost1.7* ]]; then
        need_packages libboost1.81-dev
    else
        need_packages libboost-dev
    fi
}

need_build_packages() {
    need_packages g++ cmake ninja-build git python3 libcli11-dev libexpected-dev libfmt-dev libseccomp-dev libssl-dev libtomlplusplus-dev \
        zlib1g-dev
    need_boost
}

need_test_packages() {
    need_build_packages
    need_packages libgtest-dev librapidcheck-dev python3-pytest ca-certificates curl gdb git-lfs make mount openssh-client \
        procps python3-venv strace tmux util-linux
    # Node from its makers has npm in the same package.
    command -v npm >/dev/null || need_packages nodejs npm
}

need_lint_packages() {
    need_build_packages
    need_packages libgtest-dev librapidcheck-dev clang-format-19 clang-tidy-19 shellcheck mypy
}
