// Uses the real Testcontainers as a project's tests would. Usage: node THIS MODULES IMAGE
const fs = require("node:fs");
const { GenericContainer, Network, Wait } = require(`${process.argv[2]}/testcontainers`);
const image = process.argv[3];

(async () => {
  const network = await new Network().start();
  const web = await new GenericContainer(image)
    .withCopyContentToContainer([{ content: "served", target: "/www/index.html" }])
    .withCommand(["httpd", "-f", "-h", "/www"])
    .withNetwork(network)
    .withNetworkAliases("web")
    .withExposedPorts(80)
    .withWaitStrategy(Wait.forAll([Wait.forListeningPorts(), Wait.forHttp("/", 80)]))
    .start();
  const reply = await fetch(`http://${web.getHost()}:${web.getMappedPort(80)}/`);
  console.log(await reply.text(), (await web.exec(["echo", "ran"])).output.trim());

  fs.mkdirSync("/tmp/context");
  fs.writeFileSync("/tmp/context/Dockerfile", `FROM ${image}\nRUN echo built on > /made\nCMD echo up; exec sleep 1000\n`);
  const client = await (await GenericContainer.fromDockerfile("/tmp/context").build())
    .withNetwork(network)
    .withHealthCheck({ test: ["CMD", "true"], interval: 200 })
    .withWaitStrategy(Wait.forAll([Wait.forLogMessage("up"), Wait.forHealthCheck()]))
    .start();
  console.log((await client.exec(["sh", "-c", "echo $(cat /made; busybox wget -qO- web)"])).output.trim());
  await Promise.all([client.stop(), web.stop()]);
  await network.stop();
})();
