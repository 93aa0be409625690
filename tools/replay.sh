# shellcheck shell=bash disable=SC2154 # ./dev sets the rest
# Tries berm on clones of real projects. docs/reference/real-projects.md describes the method.

# Puts package managers and toolchains into a folder that any user can read, since the user's own may be in a closed home.
need_replay_tools() {
    local tools=$1
    need_packages ca-certificates iproute2 libgtest-dev make maven mount openssl python3-venv util-linux
    command -v javac >/dev/null || need_packages default-jdk-headless
    command -v npm >/dev/null || need_packages nodejs npm
    command -v go >/dev/null || need_packages golang-go
    command -v rustc >/dev/null || need_packages cargo
    [[ ! -f $tools/complete ]] || return 0
    rm -rf "$tools"
    mkdir -p "$tools"
    npm install --global --prefix "$tools/node" --no-audit --no-fund --loglevel=error pnpm@10 yarn@1 bun@1
    /usr/bin/python3 -m venv "$tools/python"
    "$tools/python/bin/pip" install --quiet uv poetry
    cp -RL "$(go env GOROOT)" "$tools/go"
    [[ $(rustc --print sysroot) == /usr ]] || cp -R "$(rustc --print sysroot)" "$tools/rust"
    chmod -R a+rX "$tools"
    touch "$tools/complete"
}

replay() {
    local folder=${BERM_REPLAY_DIR:-/var/tmp/berm-replay-$EUID} caller=$OLDPWD
    mkdir -p "$folder"
    [[ -O $folder && ! -L $folder ]] || die "$folder is not your own folder. Name another in BERM_REPLAY_DIR"
    folder=$(realpath "$folder")
    need_replay_tools "$folder/tools"
    build
    stage tools
    # The virtual environment is last, so that its Python does not stand in for the system's.
    local path=$folder/tools/node/bin:$folder/tools/rust/bin:$folder/tools/go/bin:/usr/local/bin:/usr/bin:/bin:$folder/tools/python/bin
    local run=(env -C "$caller" "PATH=$path" "PYTHONPATH=$staged/tools" PYTHONDONTWRITEBYTECODE=1
        /usr/bin/python3 -P -m replay --berm "$staged/bin/berm" --state "$folder/state" "$@")
    if ((EUID == 0)); then
        install -d -o "$unused_id" "$folder/state"
        unprivileged "${run[@]}"
    else
        "${run[@]}"
    fi
}
