// Makes the calls in calls.json through the official TypeScript SDK, and prints what came back.

import { readFileSync } from "node:fs";
import { request } from "node:http";
import process from "node:process";
import { Readable } from "node:stream";

import { Client, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";

// `server` is a program, or unix:PATH with its token in $TOKEN. Node's own fetch can't reach a socket.
function transport(server) {
  if (!server.startsWith("unix:")) return new StdioClientTransport({ command: server, args: ["mcp"] });
  const socketPath = server.slice("unix:".length);
  const fetch = (url, { method, headers, body, signal }) =>
    new Promise((resolve, reject) => {
      const options = { socketPath, method, signal, headers: Object.fromEntries(new Headers(headers)) };
      const answer = (got) => resolve(new Response(Readable.toWeb(got), { status: got.statusCode, headers: got.headers }));
      request(url, options, answer).on("error", reject).end(body);
    });
  const requestInit = { headers: { Authorization: `Bearer ${process.env.TOKEN}` } };
  return new StreamableHTTPClientTransport(new URL("http://localhost/mcp"), { fetch, requestInit });
}

const [server, mode] = process.argv.slice(2);
const calls = JSON.parse(readFileSync(new URL("calls.json", import.meta.url), "utf8"));

const versionNegotiation = { mode: mode === "legacy" ? mode : { pin: mode } };
const client = new Client({ name: "test", version: "1" }, { versionNegotiation });
await client.connect(transport(server));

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
