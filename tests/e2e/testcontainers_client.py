"""Uses the real Testcontainers as a project's tests would. Usage: python3 THIS IMAGE"""

import sys
import tempfile
import urllib.request
from pathlib import Path

from testcontainers.compose import DockerCompose
from testcontainers.core.container import DockerContainer
from testcontainers.core.image import DockerImage
from testcontainers.core.network import Network
from testcontainers.core.wait_strategies import HealthcheckWaitStrategy, HttpWaitStrategy, LogMessageWaitStrategy


def page_at(host: str, port: object) -> str:
    with urllib.request.urlopen(f"http://{host}:{port}/") as reply:
        return str(reply.read().decode())


image, folder = sys.argv[1], Path(tempfile.mkdtemp())
(folder / "index.html").write_text("served")
(folder / "Dockerfile").write_text(f"FROM {image}\nRUN echo built on > /made\nHEALTHCHECK --interval=1s CMD true\nCMD echo up; exec sleep 1000\n")
with Network() as network, DockerImage(path=folder, tag="client:test") as built:
    web = DockerContainer(image, command="httpd -f -h /www").with_volume_mapping(folder, "/www").with_exposed_ports(80)
    with web.with_network(network).with_network_aliases("web").waiting_for(HttpWaitStrategy(80)):
        print(page_at(web.get_container_host_ip(), web.get_exposed_port(80)), web.exec("echo ran").output.decode().strip())
        with DockerContainer(str(built)).with_network(network).waiting_for(LogMessageWaitStrategy("up")) as client:
            HealthcheckWaitStrategy().wait_until_ready(client)
            print(client.exec(["sh", "-c", "echo $(cat /made; busybox wget -qO- web)"]).output.decode().strip())

(folder / "index.html").write_text("composed")
(folder / "compose.yaml").write_text(f"""services:
  web: {{image: "{image}", command: httpd -f -h /www, ports: ["80"], volumes: [".:/www:ro"], stop_signal: SIGKILL,
        healthcheck: {{test: busybox wget -qO- 127.0.0.1, interval: 1s}}}}""")
with DockerCompose(folder) as project:
    print(page_at(*project.get_service_host_and_port("web", 80)))
