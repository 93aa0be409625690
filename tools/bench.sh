# shellcheck shell=bash disable=SC2154 # ./dev sets the rest
# The benchmarks. They run with no network, since some of what they run is other people's.

# Into build/bench: the sandboxes that berm is compared with, and a project whose packages are in its own cache.
need_bench_parts() {
    need_packages bubblewrap curl googletest iproute2 make openssl python3-pytest ripgrep socat time
    command -v npm >/dev/null || need_packages nodejs npm
    need_engines
    need_machine_parts || die "the benchmark needs Debian's kernel package"
    local npm=(npm install --no-audit --no-fund --ignore-scripts --loglevel=error)
    mkdir -p build/bench/peers
    cp -r tools/bench/npm build/bench/
    "${npm[@]}" --prefix build/bench/peers @anthropic-ai/sandbox-runtime@0.0.84 @openai/codex@0.177.3
    "${npm[@]}" --prefix build/bench/npm --cache build/bench/npm/cache
}

bench() {
    need_bench_parts
    local docs=$PWD/docs status=0 parts=(tools tests docs build/machine build/bench/*)
    if ((EUID == 0)) && [[ $# == 0 || " $* " == *" compose "* ]]; then
        need_compose || die "the group compose needs micromamba, to get Compose from conda-forge"
        need_images
        parts+=(build/compose build/images tests/compose/app)
    fi
    if [[ $# == 0 || " $* " == *" agents "* ]]; then
        need_agents
        parts+=(build/agents presets)
    fi
    build
    stage "${parts[@]}"
    cd "$staged" || exit
    local offline=(sh -c 'ip link set lo up && exec "$@"' -)
    local run=(env ${BERM_VM_EMULATE:+"BERM_VM_EMULATE=$BERM_VM_EMULATE"} PYTHONDONTWRITEBYTECODE=1)
    if ((EUID == 0)) && [[ $# == 0 || " $* " =~ \ (containers|compose)\  ]] && start_dockerd "$staged/docker" "$unused_id"; then
        run+=("DOCKER_HOST=unix://$staged/docker/socket")
    fi
    run+=(/usr/bin/python3 tools/bench "$staged/bin/berm" "$staged" "$staged/docs/performance.md" "$@")
    if ((EUID == 0)); then
        chown -R "$unused_id" docs
        unshare --net "${offline[@]}" "${as_unprivileged[@]}" "${run[@]}" || status=$?
    else
        unshare --net --map-current-user --keep-caps "${offline[@]}" setpriv --inh-caps=-all --ambient-caps=-all "${run[@]}" || status=$?
    fi
    cp docs/performance.md docs/*.svg "$docs"
    return $status
}
