"""What the Kubernetes tier does that the native one does not. conformance.py has what they share."""

import hashlib
import json
import os
import random
import signal
import socket

import pytest
from cluster import IMAGE
from probes import Server, greet, inside, processes_named, visit
from repositories import assert_sound, changes
from world import FIX, wait_until

pytestmark = pytest.mark.pod

LIVE_DEVICES = "ip -brief link show up | cut -d' ' -f1 | cut -d@ -f1"


@pytest.fixture
def tier():
    return "kubernetes"


def assert_nothing_is_left(w):
    assert w.cluster.pods() == [] and not list(w.data.glob("pods/*"))
    wait_until(lambda: not w.own_processes(), "nothing of the task is left running")


def refused(w, *options, **how):
    done = w.box("echo ran", *options, status=125, **how)
    assert done.out == "" and w.json("ls") == []
    assert_nothing_is_left(w)
    return done.err


def plain_pod(name, **spec):
    return {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": name}, "spec": {
        "containers": [{"name": "c", "image": IMAGE, "command": ["sleep", "600"]}], "terminationGracePeriodSeconds": 0, **spec}}


def without_policy(w):
    w.cluster.admin("label", "namespace", w.cluster.namespace, "berm/pods-")


def change_new_pods(w, request, answer=""):
    """Stands in for a webhook, with a sed script for each way."""
    shim = w.root / "kubectl/kubectl"
    real = shim.resolve()
    shim.unlink()
    w.write(shim, f"""#!/bin/bash
set -o pipefail
case "$*" in *" create "*/pods" "*) sed '{request}' | {real} "$@" | sed '{answer}' ;; *) exec {real} "$@" ;; esac
""")


def checkpoint_has(w, name):
    return list(w.data.glob(f"repositories/*/tasks/t/sandbox-*/changes/{name}"))


def test_the_pod_has_no_token_network_or_privilege(w):
    script = f"{FIX}; ls /run/secrets /var/run/secrets 2>/dev/null || echo none; env | grep -c KUBERNETES || :; echo $({LIVE_DEVICES}) $FROM_IMAGE; read go"
    task = w.box_in_background(script, "--name", "t", "--cpus", "0.5", "--disk", "1G", "--timeout", "10m", "--runtime", "plain")
    assert [task.line(), task.line(), task.line()] == ["none", "0", "lo yes"]
    (pod,) = w.cluster.pods()
    spec = pod["spec"]
    assert spec["automountServiceAccountToken"] is False and not {"hostNetwork", "hostPID", "hostIPC"} & spec.keys()
    assert all(volume.keys() == {"name", "emptyDir"} for volume in spec["volumes"])
    assert (spec["runtimeClassName"], spec["activeDeadlineSeconds"]) == ("plain", 4200)
    limits = spec["containers"][0]["resources"]["limits"]
    assert (limits["cpu"], limits["memory"]) == ("500m", "536870912") and 1 << 30 < int(limits["ephemeral-storage"]) < 1.1 * (1 << 30)
    assert "CapEff:\t0000000000000000" in w.berm("exec", "t", "--", "cat", "/proc/self/status").out
    assert pod["metadata"]["name"] in str(w.json("show", "t"))
    assert "+    return \"Hello" in w.berm("diff", "t").out
    task.send()
    assert task.finish().status == 0 and changes(w) == {"src/greet.py": "M"}
    assert_nothing_is_left(w)

    without_policy(w)
    wait_until(lambda: w.cluster.admin("create", "-f-", stdin=json.dumps(plain_pod("control")), check=False).returncode == 0, "a plain pod was made")
    w.cluster.admin("wait", "--for=condition=Ready", "--timeout=90s", "pod/control")
    assert w.cluster.admin("exec", "control", "--", "sh", "-c", f"ls /run/secrets; {LIVE_DEVICES}").split() == ["kubernetes.io", "lo", "eth0"]


def test_nothing_runs_in_a_pod_that_still_has_its_network(w):
    change_new_pods(w, 's/"NET_ADMIN",//', 's/"add":\\["SETGID"/"add":["NET_ADMIN","SETGID"/g')
    assert "the pod still has its network (eth0), so nothing was run" in refused(w)


def test_the_guest_leaves_a_network_that_cannot_be_stopped(w):
    without_policy(w)
    change_new_pods(w, 's/"NET_ADMIN",//; s/RuntimeDefault/Unconfined/g', 's/"add":\\["SETGID"/"add":["NET_ADMIN","SETGID"/g; s/Unconfined/RuntimeDefault/g')
    only_low_ports = f"{1 << 10:016x}"
    assert w.box(f"{LIVE_DEVICES}; grep CapEff /proc/self/status").out.split() == ["lo", "CapEff:", only_low_ports]
    with Server(greet) as server:
        assert inside(w, visit(socket.AF_INET, ("127.0.0.1", server.port)), "--host-port", server.port) == "hello"


@pytest.mark.parametrize("change, field", [('s/"hostname":"berm"/"hostIPC":true/', "hostIPC"), ('s/Token":false/Token":true/', "volumes")])
def test_a_pod_that_the_cluster_opened_up_is_refused(w, change, field):
    without_policy(w)
    change_new_pods(w, change)
    assert f"the cluster changed the pod's {field} as it made it" in refused(w)


def test_the_shipped_policy_keeps_the_role_from_the_node(w):
    def attempt(**spec):
        return w.attempt(f"kubectl create --dry-run=server -f- <<'END'\n{json.dumps(plain_pod('p', **spec))}\nEND")
    wait_until(lambda: "node's namespaces" in attempt(hostPID=True).err, "the policy was in force")
    assert "only scratch volumes" in attempt(volumes=[{"name": "v", "hostPath": {"path": "/"}}]).err
    assert "no privilege" in attempt(automountServiceAccountToken=False).err
    without_policy(w)
    wait_until(lambda: attempt(hostPID=True).status == 0, "the same pod passed without the policy")
    assert "also admits pods that can take over a node" in w.berm("doctor", "--namespace", w.cluster.namespace, status=None).out


def test_a_dropped_connection_loses_no_byte(w):
    data = random.Random(1).randbytes(3_000_000)
    task = w.box_in_background("tee copy | sha256sum; cat copy", "--name", "t")
    for at in range(0, len(data), 1_000_000):
        task.process.stdin.write(data[at:at + 1_000_000])
        task.process.stdin.flush()
        w.cluster.drop_connections()
    done = task.finish()
    assert done.status == 0 and done.raw == f"{hashlib.sha256(data).hexdigest()}  -\n".encode() + data
    assert "the connection to the pod was picked up again" in done.err
    assert w.host("git show agent/t:copy | sha256sum") == f"{hashlib.sha256(data).hexdigest()}  -"


def test_work_waits_in_a_pod_that_is_out_of_reach(w):
    task = w.box_in_background(f"{FIX}; echo fixed; sleep 600", "--name", "t", "--pod-timeout", "20s", "--checkpoint", "1h")
    assert task.line() == "fixed"
    w.cluster.cut()
    done = task.finish()
    assert done.status == 125 and "the pod was out of reach for 20s" in done.err and "`berm diff t` brings it back" in done.err
    assert "cannot fetch the newest work from the pod" in w.berm("diff", "t", status=2).err and len(w.cluster.pods()) == 1
    w.cluster.mend()
    assert "Hello" in w.berm("diff", "t").out
    assert_nothing_is_left(w)


def test_an_evicted_pod_gives_up_its_work_in_its_grace_period(w):
    task = w.box_in_background(f"{FIX}; echo fixed; sleep 600", "--name", "t", "--checkpoint", "1h")
    assert task.line() == "fixed"
    name = w.cluster.pods()[0]["metadata"]["name"]
    eviction = {"apiVersion": "policy/v1", "kind": "Eviction", "metadata": {"name": name}}
    w.cluster.admin("create", "--raw", f"/api/v1/namespaces/{w.cluster.namespace}/pods/{name}/eviction", "-f-", stdin=json.dumps(eviction))
    done = task.finish()
    assert done.status == 125 and "the cluster ended the pod: EvictionByEvictionAPI" in done.err and "lost" not in done.err
    assert changes(w) == {"src/greet.py": "M"}
    assert_nothing_is_left(w)


def test_a_task_whose_pod_vanishes_keeps_its_last_checkpoint_and_says_so(w):
    task = w.box_in_background(f"{FIX}; git commit -qam fix; rm README.md; echo early > early; read go; echo late > late; sleep 600",
                               "--name", "t", "--checkpoint", "1s")
    wait_until(lambda: checkpoint_has(w, "early"), "a checkpoint was taken")
    w.cluster.cut()
    task.send()
    w.cluster.admin("delete", "pods", "--all", "--grace-period=0", "--force")
    w.cluster.mend()
    done = task.finish()
    assert done.status == 125 and "the pod is gone (it was deleted). The task keeps its last checkpoint" in done.err
    assert changes(w) == {"src/greet.py": "M", "README.md": "D", "early": "A"} and w.json("show", "t")["state"] == "interrupted"
    assert_sound(w)
    assert w.berm("resume", "t", "--", "cat", "early").out == "early\n"


def test_checkpoints_add_up_to_the_last_state(w):
    steps = ["rm -r src; mkdir new; echo 1 > new/a; echo 1 > b", "mkdir src; echo 2 > src/other; rm -r new b; echo 2 > new; mkdir b; echo 2 > b/c",
             "rm README.md; ln -s b README.md; chmod +x new"]
    task = w.box_in_background("; ".join(f"{step}; echo done; read go" for step in steps), "--name", "t")
    for _ in steps:
        assert task.line() == "done"
        w.berm("diff", "t")
        task.send()
    assert task.finish().status == 0
    w.host("; ".join(steps) + "; git add -A")
    assert w.host("git write-tree") == w.host("git rev-parse agent/t^{tree}")


def test_files_past_the_disk_limit_are_named_and_the_rest_comes_back(w):
    done = w.box(f"{FIX}; truncate -s 15M a b", "--name", "t", "--disk", "20M", status=125)
    assert "these were lost with the pod, as they are past --disk, too many or nested too deep: b" in done.err
    assert changes(w) == {"a": "A", "src/greet.py": "M"}


def test_gc_saves_the_work_of_a_pod_that_nothing_looks_after(w):
    task = w.box_in_background(f"{FIX}; echo fixed; sleep 600", "--name", "t", "--checkpoint", "1h")
    assert task.line() == "fixed"
    berms = processes_named(w, "berm")
    for number in (signal.SIGSTOP, signal.SIGKILL):
        for pid in berms:
            os.kill(pid, number)
    wait_until(lambda: not w.own_processes(), "berm was gone")
    assert len(w.cluster.pods()) == 1
    # The user has moved on to another cluster.
    w.berm("gc", env={"KUBECONFIG": "/nonexistent"})
    assert changes(w) == {"src/greet.py": "M"}
    assert_nothing_is_left(w)


def test_a_layer_that_the_cache_has_is_not_sent_again(w):
    size = 8_000_000
    w.write("large", random.Random(1).randbytes(size))
    w.host("git add large && git commit -qm large")
    name, room = w.cluster.namespace, {"storage": "1Gi"}
    w.cluster.apply(
        {"apiVersion": "v1", "kind": "PersistentVolume", "metadata": {"name": name}, "spec": {
            "capacity": room, "accessModes": ["ReadWriteMany"], "hostPath": {"path": f"/var/lib/{name}", "type": "DirectoryOrCreate"}}},
        {"apiVersion": "v1", "kind": "PersistentVolumeClaim", "metadata": {"name": "layers"}, "spec": {
            "accessModes": ["ReadWriteMany"], "resources": {"requests": room}, "volumeName": name}})

    def bytes_of_a_start():
        before = w.cluster.bytes_carried
        assert w.box("sha256sum large; git fsck; ! ls /cache", "--rm", "--layer-cache", "layers").out == w.host("sha256sum large") + "\n"
        return w.cluster.bytes_carried - before

    assert bytes_of_a_start() > 2 * size and bytes_of_a_start() < size / 8
    without_policy(w)
    spoiler = plain_pod("spoiler", restartPolicy="Never", volumes=[{"name": "v", "persistentVolumeClaim": {"claimName": "layers"}}])
    spoiler["spec"]["containers"][0] |= {"volumeMounts": [{"name": "v", "mountPath": "/v"}], "command": [
        "sh", "-ec", "for file in $(find /v -size +7M); do printf spoiled | dd of=$file bs=1 seek=1000000 conv=notrunc; done"]}
    wait_until(lambda: w.cluster.admin("create", "-f-", stdin=json.dumps(spoiler), check=False).returncode == 0, "the pod was made")
    w.cluster.admin("wait", "--for=jsonpath={.status.phase}=Succeeded", "--timeout=90s", "pod/spoiler")
    assert bytes_of_a_start() > 2 * size


def test_no_cluster_is_refused(w):
    assert "there is no cluster to use" in refused(w, env={"KUBECONFIG": "/nonexistent"})
    w.host("mkdir ../../only-git; ln -s $(command -v git) ../../only-git")
    assert "`kubectl` is not on your PATH" in refused(w, env={"PATH": f"{w.root}/only-git"})
    w.cluster.cut()
    assert "cannot start a pod in the namespace" in refused(w)


def test_no_permission_is_refused_in_the_clusters_words(w):
    assert 'User "developer" cannot delete resource "pods"' in refused(w, "--namespace", "default")


@pytest.mark.parametrize("rule, verbs, right", [(0, ["get", "watch", "delete"], "create pods"), (0, ["create", "get", "delete"], "watch pods"),
                                                (1, ["list"], "create pods/exec, get pods/exec")])
def test_doctor_names_each_missing_right(w, rule, verbs, right):
    def diagnoses():
        found = w.json("doctor", "--namespace", w.cluster.namespace, status=None)
        return {one["name"]: one for one in (found["checks"] if isinstance(found, dict) else found)}
    assert diagnoses()["kubernetes"]["status"] == diagnoses()["pods"]["status"] == "ok"
    w.cluster.admin("patch", "role", "berm", "--type=json", "-p", json.dumps([{"op": "replace", "path": f"/rules/{rule}/verbs", "value": verbs}]))
    assert f"you may not: {right}. " in diagnoses()["kubernetes"]["detail"]
    assert 'User "developer" cannot' in refused(w)


def test_a_namespace_that_refuses_the_pod_gives_its_reason(w):
    w.cluster.admin("label", "--overwrite", "namespace", w.cluster.namespace, "pod-security.kubernetes.io/enforce=baseline")
    assert "violates PodSecurity" in refused(w)
    assert "NET_ADMIN is what takes" in w.berm("doctor", "--namespace", w.cluster.namespace, status=1).out


def test_a_full_quota_is_refused(w):
    w.cluster.admin("create", "quota", "small", "--hard=limits.memory=100Mi")
    w.cluster.admin("wait", "--for=jsonpath={.status.hard}", "quota/small")
    assert "exceeded quota: small" in refused(w)


@pytest.mark.parametrize("options, reason", [
    (("--image", "localhost:1/absent:1"), "localhost:1/absent:1"),
    (("--guest-image", "localhost:1/absent:1"), "its container `first`: "),
    (("--guest-image", IMAGE), "`berm kubernetes image` makes an image that has it"),
    (("--runtime", "kata"), 'RuntimeClass "kata" not found'),
    (("--memory", "9000G", "--pod-timeout", "8s"), "did not start within 8s (--pod-timeout): Unschedulable: 0/1 nodes are available: 1 Insufficient memory"),
    (("--layer-cache", "absent", "--pod-timeout", "8s"), 'persistentvolumeclaim "absent" not found'),
    (("--io", "1M"), "--io cannot be enforced in a pod"),
    (("--package", "jq"), "`packages` cannot be added to a pod's image"),
    (("--namespace", "../x"), "is not a name that Kubernetes takes"),
])
def test_a_pod_that_cannot_start_gives_the_reason_and_leaves_nothing(w, options, reason):
    assert reason in refused(w, *options)


def test_ctrl_c_ends_the_wait_for_a_pending_pod(w):
    task = w.start([w.program, "run", "--memory", "9000G", "--", "true"])
    assert b"Insufficient memory" in task.process.stderr.readline()
    task.process.send_signal(signal.SIGINT)
    assert "was stopped before its sandbox had started" in task.finish().err
    assert_nothing_is_left(w)


def test_twenty_tasks_at_once_all_come_back(w):
    names = [f"t{number}" for number in range(20)]
    script = "echo $BERM_TASK > committed; git add committed; git commit -qm $BERM_TASK; seq 20000 | sed s/^/$BERM_TASK/ > loose; until [ -e /tmp/go ]; do sleep 1; done"
    starts = [w.start([w.program, "run", "--name", name, "--detach", "--memory", "256M", "--cpus", "0.02", "--", "sh", "-ec", script]) for name in names]
    assert [start.finish(patience=600).status for start in starts] == [0] * 20
    assert [pod["status"]["phase"] for pod in w.cluster.pods()] == ["Running"] * 20
    assert [task["state"] for task in w.json("ls")] == ["running"] * 20
    watched = w.berm("watch").out
    assert all(name in watched.split() for name in names)
    w.berm("gc")
    assert len(w.cluster.pods()) == 20
    for name in names:
        w.berm("exec", name, "--", "touch", "/tmp/go", status=None)
    wait_until(lambda: all(task["state"] == "finished" for task in w.json("ls")), "all had finished")
    for name in names:
        assert w.host(f"git show agent/{name}~:committed") == name
        assert w.host(f"git show agent/{name}:loose") == "\n".join(f"{name}{line}" for line in range(1, 20001))
    assert_sound(w)
    assert_nothing_is_left(w)
