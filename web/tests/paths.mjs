// The page's main paths, for every browser.
import assert from "node:assert/strict";
import axe from "axe-core";
import { button, enter, has, inView, PHONE, rows, shows } from "./desk.mjs";
import { compose, swipe, tap } from "./input.mjs";

/** The accessibility checker has nothing to say, and nothing is wider than the window. */
async function isAccessible(page) {
  if (!(await page.evaluate(() => "axe" in window))) await page.evaluate(axe.source);
  const { violations } = await page.evaluate(() => window.axe.run({ exclude: ".xterm-rows" }, { resultTypes: ["violations"], preload: false }));
  assert.deepEqual(violations.map(({ id, nodes }) => `${id}: ${nodes.map(({ html }) => html).join(" ")}`), []);
  assert.ok(await page.evaluate(() => document.documentElement.scrollWidth <= innerWidth));
}

/** Presses `key` until `selector` has the focus. */
async function pressTo(page, key, selector, left = 12) {
  assert.ok(left > 0, `${key} doesn't reach ${selector}`);
  await page.keyboard.press(key);
  if (!(await page.evaluate((wanted) => document.activeElement.matches(wanted), selector))) await pressTo(page, key, selector, left - 1);
}

/** Plays from the entry that is open, and pauses as soon as the player is there. */
async function jumpAndPause(page) {
  await page.locator("#position").evaluate((slider) => {
    new MutationObserver((_, observer) => (observer.disconnect(), document.querySelector("#play").click())).observe(slider, { attributes: true });
  });
  await button(page, "Play from here").click();
}

export default {
  async "the keyboard alone finds a session, types, composes, approves and opens the timeline"(desk) {
    const page = await desk.open();
    await has(page, "#empty", "No live sessions");
    await desk.shell("other");
    await has(page, "#name", "other");
    await desk.shell("web1", { mode: "ask" });
    await has(page, "#live", "web1");
    await pressTo(page, "F6", "#filter");
    await page.keyboard.type("web\n");
    await page.keyboard.type("echo $((6*7))\n");
    await shows(page, /^42\s*$/);
    await page.keyboard.type("echo x");
    await compose(page, "にほん", "日本");
    await shows(page, /echo x日\s*本/);
    await page.keyboard.press("Enter");
    await shows(page, /^x日\s*本\s*$/);

    const approved = desk.agent("run", "web1", "echo out; false");
    await page.locator(".approve:enabled").waitFor();
    await pressTo(page, "F6", "#requests");
    await pressTo(page, "Tab", ".approve");
    await has(page, ".entries li", "echo x日本");
    await isAccessible(page);
    await page.keyboard.press("Enter");
    assert.match(await approved, /^out\n/);
    await has(page, ".entries li", /echo out.*exit 1/);
    await page.locator("#requests").waitFor({ state: "hidden" });
    await pressTo(page, "F6", "#timeline .search");
    await pressTo(page, "Tab", ".failed summary");
    await page.keyboard.press("Enter");
    await has(page, ".output", /^out\s*$/);
    await pressTo(page, "Shift+F6", "#terminal textarea");
  },

  async "on a phone, fingers scroll back, press Ctrl-C, approve an answer with its question in view, and reply to an agent"(desk) {
    const page = await desk.atShell(PHONE);
    await desk.agent("run", "s", "--wait-for", "Drop", "seq 1 200; read -p 'Drop all tables? [y/N] ' answer; echo got $answer; sleep 600");
    await desk.cli("mode", "s", "ask");
    const sent = desk.agent("send", "s", "y");
    await inView(await has(page, ".question", /200\nDrop all tables\? \[y\/N\]$/));
    await inView(rows(page).filter({ hasText: /^Drop all tables/ }).locator("span").first());
    await inView(page.locator(".approve:enabled"));
    await isAccessible(page);
    await tap(button(page, "Approve"));
    await sent;
    await shows(page, /^got y/);
    await page.locator("#requests").waitFor({ state: "hidden" });

    await swipe(page.locator("#terminal"), 150);
    await swipe(page.locator("#terminal"), 150);
    await swipe(page.locator("#terminal"), 150);
    await shows(page, /^160\s*$/);
    await tap(page.locator("#keys [data-code='3']"));
    await tap(button(page, "Timeline"));
    await has(page, ".entries li", /Drop all[^]*exit 130/);

    const answered = desk.agent("talk", "s", "--wait", "Plug the <b>cable</b> in\u001b[2J");
    await has(page, "#talks .card", /says\s*Plug the <b>cable<\/b> in<Esc>\[2J/);
    await tap(page.getByRole("link", { name: "Reply" }));
    await page.locator("#message:focus").waitFor();
    const boxHas = (text) => page.waitForFunction((wanted) => document.querySelector("#message").value === wanted, text);
    await compose(page, "hai", "はい");
    await boxHas("はい");
    await tap(button(page, "Send"));
    await boxHas("");
    assert.match(await answered, /はい/);
    await has(page, "#messages .yours", /はい.*read by/);
    await page.getByLabel("A message to the agents").fill("and now?");
    await tap(button(page, "Send"));
    await has(page, "#messages .yours", /and now\?.*no agent has had it yet/);
    assert.match(await page.locator("#messages .agents").innerText(), /^Plug the <b>cable/);
    await isAccessible(page);
    await tap(button(page, "Sessions"));
    await tap(await has(page, "#live a", "s"));
    await page.locator("nav").waitFor({ state: "hidden" });
  },

  async "an ended session is found in the history, and its recording goes to each command and plays"(desk) {
    await desk.shell("s", { flags: ["--record"] });
    await desk.agent("run", "s", "sleep 0.2; echo first $((1+1)); sleep 0.2");
    await desk.agent("run", "s", "sleep 0.2; echo second $((2+2)); sleep 0.2");
    const page = await desk.open();
    await shows(page, /^second 4/);
    await enter(page, "exit");
    await has(page, "#ended", "Ended, with status 0");
    await page.getByRole("link", { name: "History" }).click();
    await page.locator("#history .search").fill("SECOND 4");
    await page.waitForFunction(() => document.querySelectorAll("#history .entries li").length === 1);
    await page.locator("#history summary").click();
    await has(page, "#history .output", /^second 4\s*$/);
    await isAccessible(page);

    await jumpAndPause(page);
    await shows(page, /^first 2/, "#playback");
    assert.equal(await rows(page, "#playback").filter({ hasText: /^second 4/ }).count(), 0);
    await button(page, "Play").click();
    await shows(page, /^second 4/, "#playback");
    await (await has(page, "#timeline summary", "echo first")).click();
    await button(page, "Play").waitFor();
    await jumpAndPause(page);
    await rows(page, "#playback").filter({ hasText: /^first 2/ }).waitFor({ state: "detached" });
    await page.getByLabel("Position").press("End");
    await shows(page, /^second 4/, "#playback");
    await isAccessible(page);
  },
};
