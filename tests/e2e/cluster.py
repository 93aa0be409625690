"""A world's way to the cluster of `./dev test kubernetes`, through a relay that a test can cut."""

import fcntl
import json
import os
import socket
import subprocess
import threading
import uuid
from pathlib import Path

import pytest

IMAGE = "localhost/berm-task:1"
GUEST_IMAGE = "localhost/berm-guest:1"
SHIPPED = Path(__file__).parents[2] / "packaging/kubernetes.yaml"


class Cluster:
    """The world is the user `developer`, with the shipped role in a namespace of its own."""

    def __init__(self, world, folder):
        self.world, self.folder = world, folder
        self.namespace = "test-" + uuid.uuid4().hex[:10]
        self.options = ("--image", IMAGE, "--guest-image", GUEST_IMAGE)
        self.listeners, self.connections, self.is_cut, self.bytes_carried = [], [], False, 0
        self.admin_port = self.relay(socket.socket(), can_be_cut=False)
        self.listen(socket.socket())
        shipped = SHIPPED.read_text().replace("namespace: berm", f"namespace: {self.namespace}").replace("\n  name: berm\n", f"\n  name: {self.namespace}\n")
        with open(os.environ["BERM_TEST_CLUSTER"] + "-scratch/lock", "w") as lock:
            # The policy is the whole cluster's.
            fcntl.flock(lock, fcntl.LOCK_EX)
            self.admin("apply", "--server-side", "-f-", stdin=shipped + f"""---
{{"apiVersion": "rbac.authorization.k8s.io/v1", "kind": "RoleBinding", "metadata": {{"name": "developer", "namespace": "{self.namespace}"}},
  "roleRef": {{"apiGroup": "rbac.authorization.k8s.io", "kind": "Role", "name": "berm"}}, "subjects": [{{"kind": "User", "name": "developer"}}]}}""")
        tools = world.root / "kubectl"
        tools.mkdir()
        (tools / "kubectl").symlink_to(folder / "bin/kubectl")
        world.env["PATH"] = f"{tools}:{world.env['PATH']}"

    def configuration(self, user, port):
        return json.dumps({
            "apiVersion": "v1", "kind": "Config", "current-context": "test",
            "clusters": [{"name": "test", "cluster": {"server": f"https://127.0.0.1:{port}", "certificate-authority": str(self.folder / "ca.crt")}}],
            "users": [{"name": "test", "user": {"token": (self.folder / f"{user}.token").read_text()}}],
            "contexts": [{"name": "test", "context": {"cluster": "test", "user": "test", "namespace": self.namespace}}]})

    def listen(self, listener):
        """Serves the world on this socket, which may be of another network namespace."""
        self.world.write(self.world.root / "kubeconfig", self.configuration("developer", self.relay(listener, can_be_cut=True)))
        self.world.env["KUBECONFIG"] = str(self.world.root / "kubeconfig")

    def relay(self, listener, can_be_cut):
        def carry(source, target):
            try:
                while data := source.recv(1 << 16):
                    target.sendall(data)
                    self.bytes_carried += len(data)
            except OSError:
                pass
            shut(source)
            shut(target)

        def accept():
            while True:
                try:
                    near, _ = listener.accept()
                except OSError:
                    return
                far = socket.socket(socket.AF_UNIX)
                if (can_be_cut and self.is_cut) or far.connect_ex(str(self.folder / "api.sock")):
                    near.close()
                    continue
                near.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                if can_be_cut:
                    self.connections = [one for one in self.connections if one.fileno() >= 0] + [near]
                for ends in ((near, far), (far, near)):
                    threading.Thread(target=carry, args=ends, daemon=True).start()

        listener.bind(("127.0.0.1", 0))
        listener.listen(256)
        self.listeners.append(listener)
        threading.Thread(target=accept, daemon=True).start()
        return listener.getsockname()[1]

    def drop_connections(self):
        for connection in self.connections:
            shut(connection)

    def cut(self):
        self.is_cut = True
        self.drop_connections()

    def mend(self):
        self.is_cut = False

    def admin(self, *words, stdin="", check=True):
        settings = os.memfd_create("kubeconfig")
        os.write(settings, self.configuration("admin", self.admin_port).encode())
        done = subprocess.run([self.folder / "bin/kubectl", f"--kubeconfig=/proc/self/fd/{settings}", f"--cache-dir={self.folder}-scratch", *words],
                              input=stdin, text=True, capture_output=True, env={}, pass_fds=[settings], check=False)
        os.close(settings)
        assert not check or done.returncode == 0, done.stderr
        return done.stdout if check else done

    def apply(self, *objects):
        self.admin("apply", "--server-side", "-f-", stdin=json.dumps({"apiVersion": "v1", "kind": "List", "items": objects}))

    def pods(self):
        return json.loads(self.admin("get", "pods", "-o", "json"))["items"]

    def close(self):
        self.admin("delete", "pods", "--all", "--grace-period=0", "--force", check=False)
        for listener in self.listeners:
            shut(listener)


def shut(connection):
    try:
        connection.shutdown(socket.SHUT_RDWR)
    except OSError:
        pass


def use_cluster(w):
    if "BERM_TEST_CLUSTER" not in os.environ:
        pytest.skip("there is no cluster for the tests: `./dev test kubernetes` starts one")
    w.cluster = Cluster(w, Path(os.environ["BERM_TEST_CLUSTER"]))
    return w.cluster
