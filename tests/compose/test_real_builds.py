"""A Dockerfile as people write them, on Debian's own apt, useradd, su and sudo."""

import os

DOCKERFILE = """ARG TAG=1
FROM {registry}/base:$TAG
SHELL ["/bin/bash", "-o", "pipefail", "-c"]
RUN echo 'deb [trusted=yes] http://deb.debian.org/ ./' > /etc/apt/sources.list && rm -f /etc/apt/sources.list.d/* \\
    && apt-get update && apt-get install -y hello
RUN groupadd -g 1234 vscode && useradd -m -u 1234 -g 1234 -s /bin/bash vscode \\
    && echo 'vscode ALL=(ALL) NOPASSWD: ALL' > /etc/sudoers.d/vscode && chmod 440 /etc/sudoers.d/{{vscode,dev}} && visudo -c
RUN update-ca-certificates && su - vscode -c 'curl -fsSo ~/fetched https://deb.debian.org/hello'
COPY --chown=vscode:vscode .devcontainer /home/vscode/copied
USER vscode
RUN sudo apt-get install -y tree && whoami > /user && ls ~ >> /user
"""


def test_packages_users_and_sudo_work(w):
    w.net.serve_https("deb.debian.org")
    w.write(".devcontainer/Dockerfile", DOCKERFILE.format(registry=w.registry))
    w.write(".devcontainer/devcontainer.json", '{"build": {"dockerfile": "Dockerfile", "context": ".."}}')
    w.berm("trust", "--yes")
    done = w.box("hello; tree --version | cut -c1-4; cat /user", patience=600)
    assert done.out.split("\n") == ["Hello, world!", "tree", "vscode", "copied", "fetched", ""]
    built, = (path.parent for path in w.data.glob("unpacked/image*/files/user"))
    base, = (path for path in w.data.glob("unpacked/image*/files") if path != built)
    assert not list(built.rglob("*berm*"))
    assert sorted(os.listdir(built / "etc/ssl/certs")) == sorted(os.listdir(base / "etc/ssl/certs"))
    bundle = "etc/ssl/certs/ca-certificates.crt"
    assert (built / bundle).read_text() == (base / bundle).read_text()
