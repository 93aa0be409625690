// Starts a web server with the real Testcontainers, and prints what it serves. Usage: node THIS MODULES IMAGE
const { GenericContainer } = require(`${process.argv[2]}/testcontainers`);

(async () => {
  const container = await new GenericContainer(process.argv[3])
    .withCopyContentToContainer([{ content: "served", target: "/www/index.html" }])
    .withCommand(["httpd", "-f", "-h", "/www"])
    .withExposedPorts(80)
    .start();
  const reply = await fetch(`http://${container.getHost()}:${container.getMappedPort(80)}/`);
  console.log(await reply.text(), (await container.exec(["echo", "ran"])).output.trim());
  await container.stop();
})();
