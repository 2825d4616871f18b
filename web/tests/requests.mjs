// What waits for the person.
import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import { button, enter, has, inView, setMode } from "./desk.mjs";

/** Has the page in the background, and lists the notifications that it raises and takes down. */
async function withNotifications(page) {
  await page.context().grantPermissions(["notifications"]);
  await page.addInitScript(() => {
    document.hasFocus = () => false;
    window.notified = [];
    window.Notification = class extends Notification {
      constructor(title, options) {
        super(title, options);
        window.notified.push(title);
      }
      close() {
        window.notified.push("closed");
        super.close();
      }
    };
  });
}

const none = (page) => page.locator("#requests").waitFor({ state: "hidden" });

export default {
  async "a request is shown exactly, and is approved once, allowed with its like, or declined with a reason that outlasts a cut"(desk) {
    const page = await desk.atShell();
    await setMode(page, "Ask");
    const approved = desk.agent("run", "s", "echo ok$((1+1)) #\u202e<b>");
    assert.equal(await (await has(page, ".asked", "echo")).innerText(), "echo ok$((1+1)) #<U+202E><b>");
    assert.equal(await page.title(), "(1) s needs you · pairtty");
    await page.evaluate(() => new MutationObserver(() => (window.alerted ||= document.querySelector("[role=alert]:not([hidden])")?.textContent)).observe(document.body, { subtree: true, attributes: true }));
    await button(page, "Approve").dblclick();
    assert.match(await approved, /^ok2\n/);
    await none(page);
    assert.equal(await page.evaluate(() => window.alerted), undefined);

    const declined = desk.agent("run", "s", "touch never");
    await page.getByLabel("Reason to decline").fill("use ");
    desk.tunnel.cut();
    await has(page, "#problem", "is lost");
    await button(page, "Approve").click();
    await has(page, ".card .problem", "pairtty web can't be reached, so nothing was sent.");
    desk.tunnel.mend();
    await page.locator(".card .problem").waitFor({ state: "hidden" });
    await page.reload();
    await page.getByLabel("Reason to decline").press("End");
    await page.keyboard.type("staging\n");
    assert.match(await declined, /declined: .*use staging/);
    await none(page);

    await setMode(page, "Private");
    assert.match(await desk.cli("read", "s"), /private: /);
    await setMode(page, "Guard");
    assert.match(await desk.agent("run", "s", "ls never"), /No such file/);
    const removed = desk.agent("run", "s", "--why", "<b>tidy</b>", "rm -f one; echo gone");
    const facts = await has(page, ".facts", "it removes files (rm)");
    assert.match(await facts.innerText(), /where\s+\S+@\S+:\/[^]*the agent says\s+"<b>tidy<\/b>"/);
    await button(page, "Always allow rm").click();
    assert.match(await removed, /^gone\n/);
    assert.match(await desk.agent("run", "s", "rm -f two; echo too"), /^too\n/);
    await enter(page, "read -sp 'Password: '");
    await has(page, "#passwords", "s asks for a password");
    assert.equal(await page.title(), "(1) s needs you · pairtty");
  },

  async "an edit comes as a diff, whose end a larger window brings into view, and stays in the timeline"(desk) {
    writeFileSync("app.conf", "port = 80\n");
    const page = await desk.atShell({ viewport: { width: 1200, height: 500 }, mode: "review" });
    const edited = desk.agent("edit", "s", "app.conf", "--old", "port = 80", "--new", "port = 8080\na\nb\nc\nd");
    await has(page, ".asked .removed", "-port = 80");
    await has(page, ".asked .added", "+port = 8080");
    assert.ok(await button(page, "Scroll to its end to approve").isDisabled());
    await page.setViewportSize({ width: 1200, height: 1200 });
    await button(page, "Approve").click();
    assert.match(await edited, /\[ok/);
    await (await has(page, "summary:has(.outcome)", /app\.conf[^]*done/)).click();
    await has(page, ".diff .added", "+port = 8080");
  },

  async "among 31 sessions a request is in view and raises a notification, and they are sorted, filtered, searched and found once old"(desk) {
    const long = "payments-db-replica-eu-west-1-";
    desk.env.PAIRTTY_MAX_SPAWNED = "31";
    await desk.shell(`web{1..28},x${long}{a,b},zulu`);
    await desk.cli("mode", "[xz]*", "ask");
    const page = await desk.open({ prepare: withNotifications });
    const names = page.locator("#live .name");
    await names.nth(30).waitFor();
    assert.deepEqual(await names.allInnerTexts(), [...Array.from({ length: 28 }, (_, at) => `web${at + 1}`), `x${long}a`, `x${long}b`, "zulu"]);
    assert.ok(await names.nth(28).evaluate((name) => name.scrollWidth <= name.clientWidth));

    const last = desk.agent("run", "zulu", "echo last");
    await inView(await has(page, ".card", /zulu.*asks to run/));
    const fleet = desk.agent("run", "x*", "echo both");
    await (await has(page, ".card:nth-child(2)", "and 1 more")).locator(".approve").click();
    assert.match(await fleet, /\(2\) \[exit 0.*\nboth/);
    await has(page, "#requests-title", "Waiting for you: 1");
    await button(page, "Decline").click();
    assert.match(await last, /declined/);
    await none(page);
    const notified = await page.evaluate(() => window.notified);
    assert.match(notified.join("\n"), /^zulu: .+ asks for your approval\nxpayments.* asks for your approval\nclosed\nclosed$/);
    assert.match(await page.locator("#name").innerText(), /^web/);
    await page.getByLabel("Find a session").fill("WEB2");
    assert.deepEqual(await names.allInnerTexts(), ["web2", ...Array.from({ length: 9 }, (_, at) => `web2${at}`)]);

    await desk.agent("run", "web*", `: ${"long ".repeat(100)}; echo one`);
    await desk.agent("run", "web*", `: ${"long ".repeat(100)}; echo two`);
    await page.getByRole("link", { name: "History" }).click();
    await button(page, "Earlier entries").click();
    await page.waitForFunction(() => document.querySelector("#history .entries").textContent.match(/; echo/g).length === 2 * 28);

    await desk.agent("close", "web3");
    await desk.agent("close", "web*");
    await page.getByLabel("Find a session").fill("");
    await button(page, "Older sessions").waitFor();
    await page.getByLabel("Find a session").fill("web3");
    await (await has(page, "#ended a", "web3")).click();
    await page.reload();
    await has(page, "#transcript-text", /\none\n/);
  },
};
