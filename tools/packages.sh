# shellcheck shell=bash
# The system packages that ./dev needs, and how it gets them.

die() {
    echo "dev: $*" >&2
    exit 2
}

uses_apt() {
    [[ -f /etc/debian_version ]]
}

is_installed() {
    [[ $(dpkg-query -W -f '${db:Status-Status}' "$1" 2>/dev/null) == installed ]]
}

as_root() {
    if ((EUID == 0)); then
        "$@"
    elif command -v sudo >/dev/null; then
        sudo "$@"
    else
        die "this needs root, and there is no sudo. As root, run: $*"
    fi
}

apt_get() {
    as_root env DEBIAN_FRONTEND=noninteractive apt-get -qq "$@"
}

update_package_lists() {
    [[ -n ${lists_updated:-} ]] || apt_get update
    lists_updated=yes
}

# Prints the mirror that apt uses, and the release.
debian_mirror() {
    update_package_lists >&2
    # shellcheck disable=SC2016 # apt expands it
    grep -m 1 -v -- '-[a-z]*$' <(apt-get indextargets --format '$(REPO_URI) $(CODENAME)' 'Label: Debian' 'Identifier: Packages')
}

# Takes Debian's names, and does nothing on other distributions.
need_packages() {
    uses_apt || return 0
    local missing=() package
    for package in "$@"; do
        is_installed "$package" || missing+=("$package")
    done
    ((${#missing[@]})) || return 0
    echo "Installing ${missing[*]}"
    update_package_lists
    apt_get install -y --no-install-recommends "${missing[@]}" >/dev/null
}

# Debian 12's default Boost is older than Boost.JSON, and Ubuntu 22.04 and Debian 11 have no newer one.
need_boost() {
    [[ ! -f /usr/include/boost/json.hpp ]] || return 0
    update_package_lists
    if [[ $(apt-cache depends libboost-dev) != *libboost1.7* ]]; then
        need_packages libboost-dev
    elif apt-cache show libboost1.81-dev &>/dev/null; then
        need_packages libboost1.81-dev
    else
        die "berm needs Boost 1.81 or later, and this system's is older. Install the tarball, which holds its own libraries." \
            "On Ubuntu 22.04, \`./dev package $(uname -m)\` makes it. See docs/reference/install.md"
    fi
}

# make, m4 and gperf are for tools/guest_libraries.cmake.
fedora_packages=(gcc-c++ glibc-static libstdc++-static cmake ninja-build git python3 pkgconf-pkg-config make m4 boost-devel cli11-devel
    expected-devel fmt-devel tomlplusplus-devel libseccomp-devel libseccomp-static openssl-devel libarchive-devel cmark-devel expat-devel
    re2-devel libssh-devel libyaml-devel zlib-devel)
arch_packages=(gcc cmake ninja git python pkgconf make m4 gperf boost cli11 tl-expected fmt tomlplusplus openssl libarchive cmark expat
    re2 libssh libyaml zlib)

# Takes the command that installs. A failure does not stop the build, which may find the same files under another package's name.
install_with() {
    echo "Installing with: $*"
    (as_root "$@") || echo "dev: that failed. The build goes on, and will say what it misses" >&2
}

need_build_packages() {
    local missing=() package
    if uses_apt; then
        need_boost
        need_packages g++ cmake ninja-build git python3 libcli11-dev libexpected-dev libfmt-dev libseccomp-dev libssl-dev libtomlplusplus-dev \
            libarchive-dev libcmark-dev libexpat1-dev libre2-dev libssh-dev libyaml-dev nettle-dev openssl pkgconf zlib1g-dev
    elif command -v dnf >/dev/null; then
        for package in "${fedora_packages[@]}"; do rpm -q --whatprovides "$package" &>/dev/null || missing+=("$package"); done
        ((${#missing[@]} == 0)) || install_with dnf install -y "${missing[@]}"
    elif command -v pacman >/dev/null; then
        mapfile -t missing < <(pacman -T "${arch_packages[@]}")
        ((${#missing[@]} == 0)) || install_with pacman -S --needed --noconfirm "${missing[@]}"
    fi
}

need_test_packages() {
    need_build_packages
    need_packages libgtest-dev librapidcheck-dev python3-pytest python3-pytest-xdist autoconf automake ca-certificates curl \
        cmark-gfm direnv gdb gh git-crypt git-lfs gpg gpg-agent libtool make mount openssh-client openssl iproute2 procps python3-pip python3-venv \
        python3-botocore rsync strace tmux util-linux wget
    # Ubuntu 24.04 has AWS's program only as a snap.
    if uses_apt && [[ $(apt-cache show awscli 2>/dev/null) == *'Version: 2'* ]]; then need_packages awscli; fi
    # The tests start sshd themselves. Installing it must not open this machine to logins.
    if uses_apt && ! is_installed openssh-server; then
        echo "Making /etc/ssh/sshd_not_to_be_run, so that the sshd service stays off"
        as_root touch /etc/ssh/sshd_not_to_be_run
        need_packages openssh-server
    fi
    command -v javac >/dev/null || need_packages default-jdk-headless
    # Debian 12's own cargo is older than the sparse index.
    [[ -x /usr/bin/cargo ]] || if apt-cache show cargo-web &>/dev/null; then need_packages cargo-web; else need_packages cargo; fi
    # Node from its makers has npm in the same package.
    command -v npm >/dev/null || need_packages nodejs npm
    command -v mvn >/dev/null || need_packages maven
    [[ -x /usr/local/go/bin/go ]] || need_packages golang-go
}

need_agents() {
    ! cmp -s tests/agents/package.json build/agents/installed.json || return 0
    mkdir -p build/agents
    cp tests/agents/package.json build/agents/
    npm install --prefix build/agents --no-audit --no-fund --ignore-scripts --loglevel=error
    # These two only put the program for this machine in place. No other package's script runs.
    (cd build/agents/node_modules/@anthropic-ai/claude-code && node install.cjs)
    (cd build/agents/node_modules/opencode-ai && node postinstall.mjs)
    cp tests/agents/package.json build/agents/installed.json
}

# Fills a Maven repository and Go's build cache by running one test with each.
warm_runners() {
    local folder=$1 sample=$1/sample
    mkdir -p "$sample/src/test/java"
    cp tests/runners/pom.xml "$sample"
    echo 'public class OneTest { @org.junit.Test public void one() {} }' >"$sample/src/test/java/OneTest.java"
    mvn -q -B -f "$sample/pom.xml" "-Dmaven.repo.local=$folder/maven" test
    echo 'module sample' >"$sample/go.mod"
    printf 'package sample\nimport "testing"\nfunc TestOne(t *testing.T) {}\n' >"$sample/one_test.go"
    (cd "$sample" && PATH=/usr/local/go/bin:$PATH GOCACHE=$folder/go-cache CGO_ENABLED=0 go test . >/dev/null)
    rm -r "$sample"
}

# The real test runners, into build/runners. Debian has no mise and too old a Gradle, so their tests are skipped without micromamba.
need_runners() {
    local folder=$PWD/build/runners
    ! cat tests/runners/* | cmp -s - "$folder/installed" || return 0
    rm -rf "$folder"
    mkdir -p "$folder"
    cp tests/runners/package.json "$folder"
    npm install --prefix "$folder" --no-audit --no-fund --ignore-scripts --loglevel=error
    /usr/bin/python3 -m pip install -q --root-user-action=ignore --target "$folder/python" -r tests/runners/requirements.txt
    if command -v micromamba >/dev/null; then
        micromamba create -q -y -p "$folder/gradle" -c conda-forge --no-deps gradle=9.3.1
        micromamba create -q -y -p "$folder/mise" -c conda-forge --no-deps mise=2026.4.3
    fi
    warm_runners "$folder"
    cat tests/runners/* >"$folder/installed"
}

# Debian has no Ollama. Without micromamba, the one test that needs it is skipped and says so.
need_ollama() {
    [[ ! -x build/ollama/bin/ollama ]] || return 0
    command -v micromamba >/dev/null || return 1
    micromamba create -q -y -p "$PWD/build/ollama" -c conda-forge 'ollama=0.24.0=cpu*' || die "cannot install Ollama"
}

# Debian 12's Compose is the old one, in Python. Without micromamba, the tests that need Compose are skipped and say so.
need_compose() {
    [[ ! -x build/compose/docker-compose ]] || return 0
    command -v micromamba >/dev/null || return 1
    micromamba create -q -y -p "$PWD/build/compose-package" -c conda-forge --no-deps 'docker-compose=5' || die "cannot install Compose"
    install -D build/compose-package/bin/docker-compose build/compose/docker-compose
    rm -r build/compose-package
}

# Debian's kernel and a static shell, into build/machine. They are downloaded and never installed.
need_machine_parts() {
    local architecture=amd64 emulator=qemu-system-x86
    [[ $(uname -m) != aarch64 ]] || architecture=arm64 emulator=qemu-system-arm
    need_packages $emulator e2fsprogs erofs-utils xz-utils
    [[ ! -f build/machine/busybox ]] || return 0
    uses_apt || return 1
    update_package_lists
    local kernel
    kernel=$(apt-cache depends linux-image-$architecture | sed -n 's/^ *Depends: \(linux-image-[0-9]\)/\1/p')
    [[ -n $kernel ]] || return 1
    rm -rf build/machine
    mkdir -p build/machine
    (
        cd build/machine &&
            apt-get -qq -o APT::Sandbox::User=root download "$kernel" busybox-static &&
            mv linux-image-*.deb kernel.deb &&
            dpkg-deb -x busybox-static_*.deb shell &&
            find shell -name busybox -type f -path '*bin/*' -exec cp {} . ';' &&
            rm -r shell busybox-static_*.deb
    ) || die "cannot download $kernel"
}

# The tests start their own daemon and registry, so the packages' services must not start.
need_engines() {
    uses_apt || return 0
    local service masked=()
    for service in docker.io:docker.service docker.io:docker.socket containerd:containerd.service docker-registry:docker-registry.service; do
        if [[ -d /run/systemd/system ]] && ! is_installed "${service%:*}" && ! systemctl cat "${service#*:}" &>/dev/null; then
            masked+=("${service#*:}")
        fi
    done
    if ((${#masked[@]})); then
        echo "Masking ${masked[*]}, so that they stay off. \`systemctl unmask\` undoes that"
        as_root systemctl mask --quiet "${masked[@]}"
    fi
    [[ -x /usr/bin/dockerd ]] || need_packages docker.io
    command -v runc >/dev/null || need_packages runc
    need_packages runsc podman skopeo buildah docker-registry uidmap
}

# Sets clang_tidy. Release 22 skips the system's headers, so it takes a quarter of the time, but not every distribution has it.
need_lint_packages() {
    need_build_packages
    clang_tidy=clang-tidy-22
    if ! command -v $clang_tidy >/dev/null; then
        if uses_apt; then update_package_lists; fi
        apt-cache show $clang_tidy &>/dev/null || clang_tidy=clang-tidy-19
    fi
    need_packages libgtest-dev librapidcheck-dev clang-format-19 "$clang_tidy" shellcheck mypy
}
