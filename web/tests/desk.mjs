// A home folder of its own, with `pairtty web` serving it to Chromium through a tunnel that can be cut.
import assert from "node:assert/strict";
import { execFile, execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, writeFileSync } from "node:fs";
import { connect, createServer } from "node:net";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { chromium } from "playwright-core";

export const PATIENCE_MS = 45_000;

export function launch() {
  const executablePath = execFileSync("sh", ["-c", "command -v chromium"], { encoding: "utf8" }).trim();
  return chromium.launch({ executablePath });
}

async function tunnel(port) {
  const ends = new Set();
  const server = createServer((near) => {
    const far = connect(port, "127.0.0.1");
    for (const end of [near, far]) ends.add(end.on("error", () => {}).on("close", () => (ends.delete(end), near.destroy(), far.destroy())));
    near.pipe(far).pipe(near);
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  return { server, port: server.address().port, cut: () => ends.forEach((end) => end.destroy()), stall: () => ends.forEach((end) => end.unpipe()) };
}

export class Desk {
  env = { ...process.env, SHELL: "/bin/bash", PAIRTTY_HOME: mkdtempSync(join(process.env.HOME, "h")) };
  /** What the pages' consoles have complained of, the content security policy included. */
  complaints = [];
  endings = [];

  constructor(browser) {
    this.browser = browser;
  }

  /** Gives what `pairtty WORDS` prints. */
  cli(...words) {
    return new Promise((resolve) => execFile("pairtty", words, { env: this.env }, (_, out, error) => resolve(out + error)));
  }

  async shell(name) {
    writeFileSync(join(process.env.HOME, ".bash_profile"), "PS1='$ '\n");
    assert.match(await this.cli("spawn", "--name", name, "--wait-for", "\\$"), /\[matched/);
    this.endings.push(async () => {
      const status = await this.cli("ls", "--json");
      const found = JSON.parse(status).sessions.find((session) => session.name === name);
      if (found) process.kill(found.pid, "SIGHUP");
    });
  }

  async serve(...flags) {
    const server = spawn("pairtty", ["web", ...flags], { env: this.env, stdio: ["ignore", "pipe", "ignore"] });
    const [line] = await once(createInterface(server.stdout), "line");
    const address = new URL(line);
    this.tunnel = await tunnel(Number(address.port));
    const { server: near, cut, port } = this.tunnel;
    this.endings.push(() => (server.kill(), near.close(), cut()));
    address.port = port;
    return address.href;
  }

  async open(address, options = {}) {
    const context = await this.browser.newContext({ viewport: { width: 1440, height: 860 }, ...options });
    const page = await context.newPage();
    page.setDefaultTimeout(PATIENCE_MS);
    page.on("pageerror", (error) => this.complaints.push(String(error)));
    page.on("console", (message) => message.type() === "error" && !/WebSocket|Failed to load/.test(message.text()) && this.complaints.push(message.text()));
    await page.goto(address);
    return page;
  }

  async close() {
    await Promise.all(this.endings.map((end) => end()));
    await this.browser.close();
  }
}

/** Waits until one of the terminal's rows fits `pattern`. */
export async function shows(page, pattern) {
  const rows = page.locator(".xterm-rows > div");
  await rows.filter({ hasText: pattern }).first().waitFor().catch(async (cause) => {
    throw new Error(`${pattern} is not in:\n${(await rows.allInnerTexts()).join("\n")}`, { cause });
  });
}

export async function enter(page, line) {
  await page.locator(".xterm-helper-textarea").focus();
  await page.keyboard.type(`${line}\n`);
}
