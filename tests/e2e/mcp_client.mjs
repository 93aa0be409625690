// node mcp_client.mjs PACKAGES COMMAND...
// Connects the official SDK's client to COMMAND. Each line of input is [METHOD, ARGUMENT] of that client, and each line
// of output is what it returned or threw.

import { createRequire } from "node:module";
import { createInterface } from "node:readline";

const [packages, command, ...args] = process.argv.slice(2);
const require = createRequire(`${packages}/`);
const { Client } = require("@modelcontextprotocol/sdk/client/index.js");
const { StdioClientTransport } = require("@modelcontextprotocol/sdk/client/stdio.js");

const client = new Client({ name: "test", version: "1" });
client.onerror = (error) => {
  console.error(error);
  process.exitCode = 1;
};
await client.connect(new StdioClientTransport({ command, args, env: process.env }));
for await (const line of createInterface({ input: process.stdin })) {
  const [method, argument] = JSON.parse(line);
  try {
    console.log(JSON.stringify({ result: await client[method](argument) }));
  } catch (error) {
    console.log(JSON.stringify({ error: { code: error.code, message: error.message } }));
  }
}
await client.close();
