// Makes the calls in calls.json through the official TypeScript SDK, and prints what came back.

import { readFileSync } from "node:fs";
import process from "node:process";

import { Client } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";

const [command, mode] = process.argv.slice(2);
const calls = JSON.parse(readFileSync(new URL("calls.json", import.meta.url), "utf8"));

const versionNegotiation = { mode: mode === "legacy" ? mode : { pin: mode } };
const client = new Client({ name: "test", version: "1" }, { versionNegotiation });
await client.connect(new StdioClientTransport({ command, args: ["mcp"] }));

let progress = false;
const { tools } = await client.listTools();
const results = [];
for (const [name, args] of calls) {
  results.push(await client.callTool({ name, arguments: args }, { onprogress: () => (progress = true) }));
}
const report = {
  version: client.getNegotiatedProtocolVersion(),
  tools: tools.map((tool) => tool.name),
  texts: results.map((result) => result.content[0].text),
  images: results.flatMap((result) => result.content.slice(1).map((block) => block.mimeType)),
  errors: results.map((result) => result.isError === true),
  progress,
};
await client.close();
console.log(JSON.stringify(report));
