# shellcheck shell=bash
# A Kubernetes cluster of one node for the tests. Starting it needs root, but no part of it runs as root:
# a kubelet that does changes settings of the whole machine.

# The node's ids start here, above what useradd and systemd hand out.
cluster_first_id=2000000000
cluster_checkout=$(dirname "$(dirname "$(readlink -f "${BASH_SOURCE[0]}")")")
cluster_parts=$cluster_checkout/build/kubernetes

need_cluster_parts() {
    if [[ ! -x $cluster_parts/bin/kubelet ]]; then
        if ! command -v micromamba >/dev/null; then
            echo "Kubernetes comes from conda-forge, and micromamba is not installed." >&2
            return 1
        fi
        micromamba create -q -y -p "$cluster_parts" -c conda-forge kubernetes-{server,node,client}=1.34 etcd || die "cannot install Kubernetes"
    fi
    need_engines # containerd and runc, with their services kept off
    need_packages catatonit containernetworking-plugins iproute2 mmdebstrap openssl procps socat
    [[ -f $cluster_parts/pause-image.tar ]] || make_cluster_image pause '"Entrypoint": ["/catatonit", "-P"]' || return 1
    [[ -f $cluster_parts/task-image.tar ]] || make_cluster_image task \
        '"Env": ["PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin", "FROM_IMAGE=yes"], "Cmd": ["bash"]'
}

fill_pause_image() {
    install -D /usr/bin/catatonit "$1/catatonit"
}

fill_task_image() {
    local mirror release
    if ! read -r mirror release < <(debian_mirror); then
        echo "The task image comes from a Debian mirror, and apt has none." >&2
        return 1
    fi
    echo "Making the task image from Debian $release"
    mmdebstrap --variant=apt --include=python3,git,curl,ca-certificates,procps,iproute2,gcc,libc6-dev,gdb,strace,make,openssh-client \
        "$release" "$1" "$mirror" &>"$1.log" || { tail -n 5 "$1.log" >&2 && return 1; }
    # Every start unpacks the image.
    rm -rf "$1"/var/cache/apt/archives/*.deb "$1"/var/lib/apt/lists/*_* "$1"/usr/share/{doc,info,locale,man}/*
}

# Takes a name and the image's settings. Packs what fill_NAME_image makes as localhost/berm-NAME:1.
make_cluster_image() (
    umask 022
    work=$(mktemp -d /var/tmp/berm-image-XXXXXX) || exit
    trap 'rm -rf --one-file-system "$work"' EXIT
    cd "$work" && "fill_$1_image" "$work/root" && tar -cf layer.tar -C root --numeric-owner --exclude './dev/*' . || exit
    printf '{"architecture": "%s", "os": "linux", "config": {%s}, "rootfs": {"type": "layers", "diff_ids": ["sha256:%s"]}}\n' \
        "$(dpkg --print-architecture)" "$2" "$(sha256sum layer.tar | cut -d ' ' -f 1)" >config.json
    printf '[{"Config": "config.json", "RepoTags": ["localhost/berm-%s:1"], "Layers": ["layer.tar"]}]\n' "$1" >manifest.json
    tar -cf "$cluster_parts/$1-image.part" manifest.json config.json layer.tar && mv "$cluster_parts/$1-image".{part,tar}
)

# Takes a folder to make, and the one group that may use api.sock, ca.crt, admin.token, developer.token and bin/kubectl in it.
start_cluster() {
    cluster_folder=$(realpath -m "$1")
    mkdir -m 700 "$cluster_folder" && fill_cluster_folder "$2" && start_cluster_node || return 1
    local tries
    # The node has its own deadline, and names the guilty log. This one is for a node that hangs.
    for ((tries = 0; tries < 2400; tries++)); do
        if [[ -e $cluster_folder/node/ready ]]; then
            (cd "$cluster_folder" && chgrp -h "$2" api.sock ca.crt admin.token developer.token)
            return
        fi
        kill -0 "$cluster_process" 2>/dev/null || break
        sleep 0.1
    done
    echo "The cluster did not start:" >&2
    tail -n 20 "$cluster_folder/node/log" >&2
    stop_cluster
    return 1
}

# The node cannot read a checkout in a closed home.
fill_cluster_folder() {
    local part
    install -d -m 755 "$cluster_folder/bin" "$cluster_folder/images" || return 1
    install -d -m 700 -o $cluster_first_id -g $cluster_first_id "$cluster_folder/node" || return 1
    install -m 644 "$cluster_checkout/tools/cluster-node.sh" "$cluster_folder/bin/" || return 1
    for part in bin/{etcd,kube-apiserver,kube-controller-manager,kube-scheduler,kubelet,kubectl} {pause,task}-image.tar; do
        local copy=$cluster_folder/$part
        [[ $part == bin/* ]] || copy=$cluster_folder/images/$part
        { ln -L "$cluster_parts/$part" "$copy" 2>/dev/null || cp "$cluster_parts/$part" "$copy"; } && chmod a+rX "$copy" || return 1
    done
    chown "$cluster_first_id:$1" "$cluster_folder" && chmod 750 "$cluster_folder"
}

start_cluster_node() {
    # The user namespace comes first and alone, because changing ids later would cancel the signal at the parent's death.
    setpriv --pdeathsig KILL unshare --user sleep 60 &
    local holder=$! namespace
    while [[ /proc/$holder/ns/user -ef /proc/self/ns/user ]]; do sleep 0.01; done
    if ! { echo "0 $cluster_first_id 65536" | tee "/proc/$holder/"{uid,gid}_map >/dev/null && exec {namespace}<"/proc/$holder/ns/user"; }; then
        echo "Cannot make a user namespace for the cluster." >&2
        return 1
    fi
    kill "$holder"
    wait "$holder" || true
    # A background job ignores SIGINT, and every pod would inherit that.
    env -i --default-signal -C "$cluster_folder" PATH="$cluster_folder/bin:/usr/sbin:/usr/bin:/sbin:/bin" \
        nsenter --user="/proc/self/fd/$namespace" --setuid 0 --setgid 0 setpriv --pdeathsig KILL \
        unshare --mount --net --pid --ipc --uts --mount-proc --kill-child \
        bash bin/cluster-node.sh </dev/null &>"$cluster_folder/node/log" &
    cluster_process=$!
    exec {namespace}<&-
}

# Takes an OCI or Docker archive that names its image in full.
import_into_cluster() {
    ctr --address "$cluster_folder/node/containerd.sock" --namespace k8s.io images import - <"$1" >/dev/null
}

stop_cluster() {
    [[ -n ${cluster_process:-} ]] || return 0
    # The kernel ends the namespace's processes with its first one, and unshare returns only after the last.
    pkill -KILL --parent "$cluster_process" || kill -KILL "$cluster_process" 2>/dev/null || true
    wait "$cluster_process" 2>/dev/null || true
    cluster_process=
}
