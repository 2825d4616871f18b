// A home folder of its own, with `pairtty web` serving it to a browser through a tunnel that can be cut.
import assert from "node:assert/strict";
import { execFile, execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync } from "node:fs";
import { connect, createServer } from "node:net";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { chromium, firefox } from "playwright-core";

export const PATIENCE_MS = 90_000;

export const PHONE = { viewport: { width: 390, height: 740 }, hasTouch: true };

export function launch(name) {
  const find = (program) => execFileSync("sh", ["-c", `command -v ${program}`], { encoding: "utf8" }).trim();
  if (name === "chromium") return chromium.launch({ executablePath: find("chromium") });
  // Playwright can't emulate these there: the dark theme, and a finger as the pointer. On a busy machine, a tap is no long press.
  const firefoxUserPrefs = { "ui.systemUsesDarkTheme": 1, "ui.primaryPointerCapabilities": 1, "ui.click_hold_context_menus.delay": PATIENCE_MS };
  // Its input method is reached through its own window.
  return firefox.launch({ channel: "moz-firefox", executablePath: find("firefox-esr"), firefoxUserPrefs, args: ["--remote-allow-system-access"] });
}

async function tunnel(port) {
  const ends = new Set();
  const state = { isDown: false };
  const server = createServer((near) => {
    if (state.isDown) return void near.destroy();
    const far = connect(port, "127.0.0.1");
    for (const end of [near, far]) ends.add(end.on("error", () => {}).on("close", () => (ends.delete(end), near.destroy(), far.destroy())));
    near.pipe(far).pipe(near);
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  return {
    server,
    port: server.address().port,
    stall: () => ends.forEach((end) => end.unpipe()),
    cut: () => ((state.isDown = true), ends.forEach((end) => end.destroy())),
    mend: () => (state.isDown = false),
  };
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

  /** The same for a tool that may have to wait for the person. */
  agent(tool, ...words) {
    return this.cli(tool, "--timeout", `${PATIENCE_MS}ms`, ...words);
  }

  /** Its mode is set afterwards, since to start it would need an approval. */
  async shell(name, { mode, flags = [] } = {}) {
    assert.match(await this.agent("spawn", ...flags, "--name", name, "--wait-for", "\\$"), /\[(matched|ok)/);
    if (mode) assert.match(await this.cli("mode", name, mode), new RegExp(mode));
  }

  async sessions() {
    return JSON.parse(await this.cli("ls", "--json")).sessions;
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

  /** Without an `address`, it serves one. `prepare` is given the page before that is loaded. */
  async open({ address, prepare, ...options } = {}) {
    const context = await this.browser.newContext({ viewport: { width: 1440, height: 860 }, ...options });
    this.endings.push(() => context.close());
    const page = await context.newPage();
    page.setDefaultTimeout(PATIENCE_MS);
    page.on("pageerror", (error) => this.complaints.push(String(error)));
    page.on("console", (message) => message.type() === "error" && !/WebSocket|Failed to load/.test(message.text()) && this.complaints.push(message.text()));
    await prepare?.(page);
    await page.goto(address ?? (await this.serve()));
    return page;
  }

  /** A page that shows the new shell `s`. */
  async atShell({ mode, ...options } = {}) {
    await this.shell("s", { mode });
    const page = await this.open(options);
    await shows(page, /\$/);
    return page;
  }

  async close() {
    for (const { name, pid } of await this.sessions()) if (!name.includes("/")) process.kill(pid, "SIGHUP");
    await Promise.all(this.endings.map((end) => end()));
  }
}

export function rows(page, frame = "#terminal") {
  return page.locator(`${frame} .xterm-rows > div`);
}

/** Waits until one of a terminal's rows fits `pattern`. */
export async function shows(page, pattern, frame) {
  await rows(page, frame).filter({ hasText: pattern }).first().waitFor().catch(async (cause) => {
    throw new Error(`${pattern} is not in:\n${(await rows(page, frame).allInnerTexts()).join("\n")}`, { cause });
  });
}

/** Waits until `selector` has something with `text`, and gives that. */
export async function has(page, selector, text) {
  const found = page.locator(selector, { hasText: text }).first();
  await found.waitFor().catch(async (cause) => {
    throw new Error(`no ${selector} has ${text}, in:\n${await page.locator("body").innerText().then((text) => text.replaceAll("\n", " | "))}`, { cause });
  });
  return found;
}

/** Waits until all of `part` is within the window, and nothing clips it. */
export async function inView(part, deadline = Date.now() + PATIENCE_MS) {
  const share = await part.evaluate((element) => new Promise((resolve) => {
    new IntersectionObserver(([entry], observer) => (observer.disconnect(), resolve(entry.intersectionRatio))).observe(element);
  }));
  if (share > 0.95) return;
  assert.ok(Date.now() < deadline, `only ${share} of ${part} is in view`);
  await inView(part, deadline);
}

export function button(within, name) {
  return within.getByRole("button", { name, exact: true });
}

export async function enter(page, line) {
  await page.locator("#terminal textarea").focus();
  await page.keyboard.type(`${line}\n`);
}

export async function setMode(page, name) {
  await button(page, name).press("Enter");
  await page.getByRole("button", { name, exact: true, pressed: true }).waitFor();
}
