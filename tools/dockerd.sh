# shellcheck shell=bash
# A Docker daemon for the tests and benchmarks, with its own data, mounts and network. It needs root.

# Takes a folder to make, and the one group that may use the socket in it.
start_dockerd() {
    docker_folder=$1
    docker_group=berm-dev-$$
    install -d -m 750 -g "$2" "$docker_folder"
    echo '{"runtimes": {"runsc": {"path": "/usr/bin/runsc", "runtimeArgs": ["--network=none"]}}}' >"$docker_folder/daemon.json"
    # A test may serve a registry under this name in the daemon's network, and put its authority in certs.d.
    install -d -m 770 -g "$2" "$docker_folder/etc" "$docker_folder/etc/certs.d"
    printf '127.0.0.1 localhost\n203.0.113.10 registry.test\n' >"$docker_folder/hosts"
    # shellcheck disable=SC2016 # the inner shell expands it
    PATH=/usr/sbin:/usr/bin:/sbin:/bin setpriv --pdeathsig TERM unshare --mount --net --propagation slave \
        sh -ec 'mount -t tmpfs run /run; mount --bind "$0/etc" /etc/docker; mount --bind "$0/hosts" /etc/hosts
            ip link set lo up; ip route add local 203.0.113.10 dev lo; exec dockerd "$@"' "$docker_folder" \
        --config-file "$docker_folder/daemon.json" --host "unix://$docker_folder/socket" --group "$2" \
        --data-root "$docker_folder/data" --exec-root /run/docker --pidfile /run/docker.pid \
        --exec-opt native.cgroupdriver=cgroupfs --cgroup-parent "/$docker_group" --shutdown-timeout 1 \
        --iptables=false --ip-forward=false --ip-masq=false --bridge=none &>"$docker_folder/log" &
    docker_process=$!
    local tries
    for ((tries = 0; tries < 300; tries++)); do
        if DOCKER_HOST=unix://$docker_folder/socket docker version &>/dev/null; then return 0; fi
        kill -0 "$docker_process" 2>/dev/null || break
        sleep 0.2
    done
    echo "dockerd did not start:" >&2
    tail -n 5 "$docker_folder/log" >&2
    return 1
}

stop_dockerd() {
    [[ -n ${docker_process:-} ]] || return 0
    kill "$docker_process" 2>/dev/null || true
    wait "$docker_process" || true
    rmdir /sys/fs/cgroup/"$docker_group" /sys/fs/cgroup/*/"$docker_group" 2>/dev/null || true
}
