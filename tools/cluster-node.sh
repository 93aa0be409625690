# shellcheck shell=bash
# The first process in the test cluster's namespaces. cluster.sh starts it in the cluster's folder.
set -euo pipefail
umask 022

read -r _ real_id _ </proc/self/uid_map
if ((real_id == 0 || $$ != 1)); then
    echo "Only start_cluster may run this: outside its namespaces it would change the machine." >&2
    exit 2
fi

folder=$PWD
node=$folder/node
address=10.88.0.1
export HOME=$node KUBECONFIG=$node/admin.kubeconfig
declare -A processes

prepare_namespaces() {
    hostname node
    mkdir lib logs
    mount -t tmpfs -o mode=755 run /run
    # The kubelet and the network plugins have fixed paths in these.
    mount --bind lib /var/lib
    mount --bind logs /var/log
    # The machine's registry settings and plugins are not this node's.
    [[ ! -d /etc/containerd ]] || mount -t tmpfs none /etc/containerd
    mount --make-rshared /
    ip link set lo up
    # Without an address of its own, a bridge changes it as pods come and go.
    ip link add pods address 02:00:00:00:00:01 up type bridge
    ip address add $address/16 dev pods
}

# Takes a name, a user and a group.
add_user() {
    local token
    token=$(openssl rand -hex 24)
    printf %s "$token" >"$1.token"
    echo "$token,$2,$2${3:+,$3}" >>tokens.csv
    cat >"$1.kubeconfig" <<END
apiVersion: v1
kind: Config
clusters: [{name: test, cluster: {server: "https://127.0.0.1:6443", certificate-authority: "$node/ca.crt"}}]
users: [{name: test, user: {token: "$token"}}]
contexts: [{name: test, context: {cluster: test, user: test}}]
current-context: test
END
}

make_credentials() {
    local certificate=(openssl req -config /dev/null -x509 -days 365 -nodes -newkey ec -pkeyopt ec_paramgen_curve:P-256 -addext subjectKeyIdentifier=hash)
    "${certificate[@]}" -keyout ca.key -out ca.crt -subj /CN=test-cluster -addext basicConstraints=critical,CA:TRUE -addext keyUsage=critical,keyCertSign
    # The API server and the kubelet both serve with this one, and the first shows it to the second.
    "${certificate[@]}" -keyout node.key -out node.crt -subj /CN=node -CA ca.crt -CAkey ca.key -addext authorityKeyIdentifier=keyid \
        -addext extendedKeyUsage=serverAuth,clientAuth -addext "subjectAltName=IP:127.0.0.1,IP:$address,DNS:localhost"
    openssl ecparam -name prime256v1 -genkey -noout -out accounts.key
    add_user admin admin system:masters
    add_user developer developer
    add_user kubelet system:node:node system:nodes
    install -m 440 ca.crt admin.token developer.token "$folder"
}

write_settings() {
    mkdir cni
    cat >cni/pods.conflist <<END
{"cniVersion": "1.0.0", "name": "pods", "plugins": [
  {"type": "bridge", "bridge": "pods", "isDefaultGateway": true, "ipam": {"type": "host-local", "subnet": "${address%.1}.0/16"}}]}
END
    cat >containerd.toml <<END
version = 2
grpc.address = "$node/containerd.sock"
disabled_plugins = ["io.containerd.internal.v1.opt"]

[plugins."io.containerd.grpc.v1.cri"]
sandbox_image = "localhost/berm-pause:1"
# These need the machine's root.
disable_cgroup = true
disable_apparmor = true
restrict_oom_score_adj = true
cni = {bin_dir = "/usr/lib/cni", conf_dir = "$node/cni"}

[plugins."io.containerd.grpc.v1.cri".containerd.runtimes]
runc = {runtime_type = "io.containerd.runc.v2"}
plain = {runtime_type = "io.containerd.runc.v2"}
END
    cat >kubelet.yaml <<END
apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
containerRuntimeEndpoint: unix://$node/containerd.sock
tlsCertFile: $node/node.crt
tlsPrivateKeyFile: $node/node.key
authentication: {x509: {clientCAFile: $node/ca.crt}, webhook: {enabled: false}}
authorization: {mode: AlwaysAllow}
# Without control groups, the kubelet crashes when it considers resizing a pod.
featureGates: {KubeletInUserNamespace: true, InPlacePodVerticalScaling: false}
cgroupsPerQOS: false
enforceNodeAllocatable: []
failSwapOn: false
makeIPTablesUtilChains: false
resolvConf: ""
# Nothing answers there. Without it, every pod gets a warning.
clusterDNS: [10.96.0.10]
# How full the machine is must not decide a test.
evictionHard: {memory.available: "0%", nodefs.available: "0%", nodefs.inodesFree: "0%", imagefs.available: "0%", imagefs.inodesFree: "0%"}
imageGCHighThresholdPercent: 100
serializeImagePulls: false
registryPullQPS: 0
eventRecordQPS: 1000
eventBurst: 1000
kubeAPIQPS: 1000
kubeAPIBurst: 1000
# A pod's deadline is only checked this often.
syncFrequency: 3s
END
}

# Takes the name of a log, and a command.
start() {
    "${@:2}" &>"$1.log" &
    processes[$1]=$!
}

blame() {
    echo "$2. The end of $node/$1.log:"
    tail -n 10 "$1.log" | cut -c -400
    exit 1
}

check_processes() {
    local name
    for name in "${!processes[@]}"; do
        kill -0 "${processes[$name]}" 2>/dev/null || blame "$name" "$name has ended"
    done
}

# Takes the log to blame, and a command to repeat until it succeeds.
await() {
    until "${@:2}" &>await.log; do
        check_processes
        ((SECONDS < 180)) || blame "$1" "\`${*:2}\` still fails: $(tail -n 3 await.log)"
        sleep 0.2
    done
}

import_images() {
    local archive
    for archive in "$folder"/images/*; do
        ctr --address containerd.sock --namespace k8s.io images import "$archive" || return
    done
}

cd "$node"
prepare_namespaces
make_credentials 2>credentials.log
write_settings

start containerd containerd --config containerd.toml
# In memory, because etcd waits for the disk at every write.
start etcd etcd --data-dir /run/etcd --listen-client-urls http://127.0.0.1:2379 --advertise-client-urls http://127.0.0.1:2379 \
    --listen-peer-urls http://127.0.0.1:2380 --heartbeat-interval 50 --election-timeout 250
start apiserver kube-apiserver --etcd-servers http://127.0.0.1:2379 --advertise-address $address --service-cluster-ip-range 10.96.0.0/24 \
    --tls-cert-file node.crt --tls-private-key-file node.key --token-auth-file tokens.csv --authorization-mode Node,RBAC --allow-privileged \
    --service-account-issuer https://kubernetes.default.svc --service-account-key-file accounts.key --service-account-signing-key-file accounts.key \
    --kubelet-client-certificate node.crt --kubelet-client-key node.key --kubelet-certificate-authority ca.crt --kubelet-preferred-address-types InternalIP
start relay socat "UNIX-LISTEN:$folder/api.sock,fork,mode=660,backlog=512" TCP:127.0.0.1:6443,nodelay
await containerd test -S containerd.sock
await containerd import_images
await apiserver kubectl get --raw /readyz

controller=(--kubeconfig admin.kubeconfig --leader-elect=false --secure-port 0 --kube-api-qps 1000 --kube-api-burst 1000)
start controllers kube-controller-manager "${controller[@]}" --root-ca-file ca.crt --flex-volume-plugin-dir /run/volume-plugins
start scheduler kube-scheduler "${controller[@]}"
start kubelet kubelet --config kubelet.yaml --kubeconfig kubelet.kubeconfig --node-ip $address --volume-plugin-dir /run/volume-plugins

kubectl create -f - <<<'{"apiVersion": "node.k8s.io/v1", "kind": "RuntimeClass", "metadata": {"name": "plain"}, "handler": "plain"}'
await kubelet kubectl wait --timeout 5s --for condition=Ready node/node
await controllers kubectl get serviceaccount/default configmap/kube-root-ca.crt
kubectl run first --image localhost/berm-task:1 --restart Never -- sleep infinity
await scheduler kubectl wait --timeout 5s --for condition=PodScheduled pod/first
await kubelet kubectl wait --timeout 5s --for condition=Ready pod/first
kubectl delete pod first --grace-period 0 --force 2>/dev/null
touch ready

wait -n || true
check_processes
