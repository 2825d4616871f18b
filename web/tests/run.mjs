// `node run.mjs chromium` runs all of the page's tests in one browser, and `firefox` those of its main paths.
// `cargo test web::` does both, with pairtty on PATH, a home folder to work in, and another machine in its settings.
import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { after, describe, it } from "node:test";
import access from "./access.mjs";
import { Desk, launch, PATIENCE_MS } from "./desk.mjs";
import paths from "./paths.mjs";
import requests from "./requests.mjs";
import sessions from "./sessions.mjs";
import terminal from "./terminal.mjs";

const [, , name] = process.argv;
const browser = await launch(name);
writeFileSync(join(process.env.HOME, ".bash_profile"), "PS1='$ '\n");

// Only one of Firefox's windows has the focus.
const [tests, concurrency] = name === "firefox" ? [paths, 1] : [{ ...paths, ...terminal, ...requests, ...sessions, ...access }, 3];

describe(name, { concurrency }, () => {
  after(() => browser.close());
  for (const [title, work] of Object.entries(tests)) {
    it(title, { timeout: 6 * PATIENCE_MS }, async (t) => {
      const desk = new Desk(browser);
      t.after(() => desk.close());
      await work(desk);
      assert.deepEqual(desk.complaints, []);
    });
  }
});
