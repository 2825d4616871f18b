// Sessions that end, their timelines, and those of another machine.
import assert from "node:assert/strict";
import { readFileSync, writeFileSync } from "node:fs";
import { readdir } from "node:fs/promises";
import { join } from "node:path";
import { setTimeout } from "node:timers/promises";
import { button, enter, has, setMode, shows } from "./desk.mjs";

/** The host of the only live session. */
async function hostOf(desk) {
  const [{ pid }] = await desk.sessions();
  return Number(readFileSync(`/proc/${pid}/status`, "utf8").match(/PPid:\s*(\d+)/)[1]);
}

/** Waits until a process has no file open, and so holds no name. */
async function hasLeft(pid) {
  if ((await readdir(`/proc/${pid}/fd`).catch(() => [])).length > 0) await setTimeout(20).then(() => hasLeft(pid));
}

export default {
  async "an ended session stays what it is: after Back, a reload, its name's next use and the death of its host"(desk) {
    const [page, oldHost] = [await desk.atShell(), await hostOf(desk)];
    await desk.agent("spawn", "--name", "build", "--wait-for", "never", "--", "sh", "-c", "echo no rule to make it; exit 2");
    await (await has(page, "#ended a", /build.*Ended, with status 2/)).click();
    await has(page, "#transcript-text", "no rule to make it");
    await (await has(page, "#live a", "s")).click();
    await page.keyboard.type("echo old $((1+1)); exit 3\n");
    await has(page, "#link", "Ended, with status 3");
    await has(page, "#state", "Ended, with status 3");
    await page.locator("#timeline .entries li", { hasText: "echo old", hasNotText: "running" }).waitFor();
    await shows(page, /^old 2/);

    await hasLeft(oldHost);
    await desk.shell("s", { mode: "ask" });
    await has(page, "#live a", "At a prompt");
    const isStillOld = async () => {
      await has(page, "#state", "Ended, with status 3");
      await has(page, "#transcript-text", "old 2");
    };
    await page.reload();
    await isStillOld();
    await page.locator("#live a").click();
    await has(page, "#state", "At a prompt");
    await page.goBack();
    await isStillOld();
    const approved = desk.agent("run", "s", "echo new $((2+2))");
    await button(page, "Approve").click();
    assert.match(await approved, /^new 4/);
    await page.goForward();
    await shows(page, /^new 4/);

    await has(page, "#timeline .entries li", /echo new[^]*exit 0/);
    const host = await hostOf(desk);
    process.kill(host, "SIGSTOP");
    desk.tunnel.cut();
    desk.tunnel.mend();
    await has(page, "#silent", "No answer from s.");
    assert.equal(await page.locator("#state").innerText(), "Not connected");
    process.kill(host, "SIGKILL");
    await has(page, "#link", /^Ended$/);
    await shows(page, /^new 4/);
    await page.reload();
    await has(page, "#timeline .entries li", "echo new");
    await page.getByLabel("Find a session").fill("buil");
    await page.waitForFunction(() => document.querySelector("#ended").innerText.match(/Ended/g)?.length === 1);
    await has(page, "#ended a", "build");
  },

  async "the timeline has whole commands, input, refusals and times, and markup stays text everywhere"(desk) {
    const page = await desk.atShell({ locale: "en-GB" });
    const markup = "<img src=x onerror=alert(1)><b>bold</b>";
    const lines = Array.from({ length: 60 }, (_, at) => `: line ${at + 1}`);
    await desk.agent("run", "s", lines.join("\n"));
    await desk.agent("run", "s", `printf '\\033]0;%s\\007' '${markup}'; echo '${markup}'; read answer; false`, "--wait-for", "bold</b>$");
    await desk.agent("send", "s", "yes please", "--wait-for", "\\$ $");
    await setMode(page, "Deny");
    await desk.cli("run", "s", "touch never");
    const entry = (text) => has(page, "#timeline .entries li", text);
    assert.match(await (await entry("touch never")).innerText(), /^touch never\s+\d\d:\d\d:\d\d · .+: run\s+denied$/);
    await entry(/yes please.*: send/);
    const long = (await entry(/: line 3\n… 57 more lines/)).locator("summary");
    await long.click();
    assert.equal(await (await has(page, ".text", ": line 60")).innerText(), lines.join("\n"));

    await has(page, "#command", markup);
    await page.locator("#timeline").getByLabel("Failed").check();
    await page.locator("#timeline .text", { hasText: ": line 1" }).waitFor({ state: "detached" });
    await (await entry(/printf.*exit 1/)).click();
    await has(page, ".output", markup);
    await button(page, "Show in transcript").click();
    await has(page, "#transcript-text", markup);
    assert.equal(await page.locator("b, img[src=x]").count(), 0);

    await desk.shell("unlogged", { flags: ["--no-log"] });
    await desk.agent("run", "unlogged", "echo remembered");
    await (await has(page, "#live a", "unlogged")).click();
    await entry(/echo remembered.*exit 0/);
  },

  async "another machine's sessions are joined, answered, stopped and read after their end, and one out of reach is named"(desk) {
    const settings = readFileSync(join(process.env.HOME, ".pairtty/config.toml"), "utf8");
    writeFileSync(join(desk.env.PAIRTTY_HOME, "config.toml"), settings.replace('"m1"', '"m1", "off"'));
    await desk.shell("m1/s", { mode: "ask" });
    const page = await desk.open();
    await has(page, "#machines", "off can't be reached");
    await (await has(page, "#live a", "m1/s")).click();
    await page.keyboard.type("echo on $MACHINE\n");
    await shows(page, /^on m1/);
    await has(page, "#timeline .entries li", /echo on[^]*exit 0/);
    const approved = desk.agent("run", "m1/s", "echo far $((3+4))");
    await (await has(page, ".card", "m1/s")).locator(".approve").click();
    assert.match(await approved, /^far 7/);

    await desk.shell("near");
    const running = desk.agent("run", "near", "sh -c 'echo begun; exec sleep 600'");
    await has(page, "#live .last", /^begun$/);
    await button(page, "Stop agents").click();
    assert.match(await running, /exit 130/);
    await has(page, "#stopped", "Agents are stopped on this machine, m1.");
    await has(page, "#stop-problem", "off can't be reached, so nothing was sent");
    assert.match(await desk.agent("run", "near", "true"), /denied|stopped/);
    await has(page, "#live a", /near.*deny/);
    await button(page, "Let them go on").click();
    await page.locator("#stopped").waitFor({ state: "hidden" });
    await has(page, "#live a", /near.*allow/);
    assert.match(await desk.agent("run", "near", "true"), /exit 0/);

    await enter(page, "exit 4");
    await has(page, "#ended a", /m1\/s.*status 4/);
    await page.reload();
    await has(page, "#transcript-text", "far 7");
  },
};
