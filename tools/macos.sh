# shellcheck shell=bash
# Cross-compiles the laptop's programs for macOS, checks the files, and packs them. Nothing here can run them.

zig_release=0.17.1
mac_machines=(arm64 x86_64)

need_zig() {
    zig=$PWD/build/zig-$zig_release/ziglang/zig
    [[ ! -x $zig ]] || return 0
    need_packages python3-pip
    /usr/bin/python3 -m pip install -q --root-user-action=ignore --target "build/zig-$zig_release" "ziglang==$zig_release"
}

# Takes a machine as a Mac's `uname -m` names it. Leaves an installation in $mac_folder.
build_for_macos() {
    local folder=$PWD/build/macos-$1
    need_build_packages
    need_zig
    [[ -f build/build.ninja ]] || cmake --preset default >/dev/null
    cmake --build --preset default --target pack-toml
    export ZIG_GLOBAL_CACHE_DIR=$PWD/build/zig-cache ZIG_LOCAL_CACHE_DIR=$PWD/build/zig-cache
    cmake --preset laptop -B "$folder" --toolchain "$PWD/packaging/macos/toolchain.cmake" "-DBERM_MACHINE=$1" "-DBERM_ZIG=$zig" \
        "-DBERM_PACK_TOML=$PWD/build/pack-toml" >/dev/null
    cmake --build "$folder" --parallel "$(nproc)"
    rm -rf "$folder/staged"
    mac_folder=$folder/staged/berm-$(version_in "$folder")-macos-$1
    cmake --install "$folder" --prefix "$mac_folder" >/dev/null
    /usr/bin/python3 tools/check_macho.py "$1" "${zig%/*}/lib/libc/darwin/libSystem.tbd" "$mac_folder"/bin/* "$mac_folder"/libexec/berm/*
}

check_macos_builds() {
    local machine
    for machine in "${mac_machines[@]}"; do build_for_macos "$machine"; done
}

# Each holds both Linux tarballs, since `berm --on HOST doctor` downloads nothing.
make_macos_tarballs() {
    local machine
    for machine in "${mac_machines[@]}"; do
        build_for_macos "$machine"
        mkdir -p "$mac_folder/share/berm/rigs"
        find build/packages -name "berm-$(version_in "build/macos-$machine")-linux-*.tar.gz" -exec cp {} "$mac_folder/share/berm/rigs" ';'
        rm -f build/packages/berm-*-macos-"$machine".tar.gz
        pack_folder "$mac_folder" build/packages
    done
}
