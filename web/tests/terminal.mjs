// The terminal on the page.
import assert from "node:assert/strict";
import { button, enter, has, rows, shows } from "./desk.mjs";

export default {
  async "the person types, pastes, copies, resizes and takes turns, and characters are whole"(desk) {
    const page = await desk.atShell({ permissions: ["clipboard-read", "clipboard-write"], viewport: { width: 1900, height: 1150 } });
    await page.locator("#live a").click();
    await page.keyboard.type("echo draft");
    await shows(page, /echo draft/);
    assert.match(await desk.cli("run", "s", "--timeout", "1s", "true"), /person_typing/);
    await page.evaluate(() => {
      const clipboardData = new DataTransfer();
      clipboardData.setData("text/plain", " é漢 done✅🥲");
      document.activeElement.dispatchEvent(new ClipboardEvent("paste", { clipboardData }));
    });
    await shows(page, /🥲/);
    await page.keyboard.press("Backspace");
    await page.keyboard.press("Backspace");
    await page.keyboard.type("!");
    await shows(page, /echo draft é漢 done!\s*$/);
    await page.keyboard.press("Enter");
    await shows(page, /^draft é漢 done!\s*$/);

    const { x, y } = await rows(page).filter({ hasText: /^draft/ }).boundingBox();
    await page.mouse.dblclick(x + 10, y + 5);
    await page.keyboard.press("Control+Shift+C");
    await page.waitForFunction(() => (navigator.clipboard.readText().then((text) => (window.copied = text)), window.copied === "draft"));

    await enter(page, "clear; printf '_%.0s' 1 2 3; echo");
    await shows(page, /^___\s*$/);
    const underscoresShowAt = async (size) => {
      await page.waitForFunction((wanted) => getComputedStyle(document.querySelector(".xterm-rows")).fontSize === wanted, size);
      assert.notDeepEqual(await rows(page).nth(0).screenshot(), await rows(page).nth(5).screenshot(), size);
    };
    await underscoresShowAt("14px");
    await page.setViewportSize({ width: 800, height: 600 });
    await underscoresShowAt("10px");

    await button(page, "Fit to window").click();
    await page.locator("#link", { hasNotText: "120 × 40" }).waitFor();
    const [width, height] = (await page.locator("#link").innerText()).split(" × ");
    await enter(page, "stty size");
    await shows(page, new RegExp(`^${height} ${width}\\s*$`));
  },

  async "no half line runs after a cut, vim comes back, and one of two tabs answers a query"(desk) {
    const page = await desk.atShell();
    const afterCut = async (lost) => {
      await has(page, "#held", "may not have arrived");
      desk.tunnel.mend();
      await has(page, "#link", "120 × 40");
      await page.keyboard.type(`touch ${lost}\n`);
    };
    await page.locator("#terminal textarea").focus();
    desk.tunnel.cut();
    await has(page, "#link", "Reconnecting…");
    await page.keyboard.type("false && ");
    await afterCut("typed-while-down");
    await page.keyboard.press("Control+C");
    await shows(page, /\^C/);
    desk.tunnel.stall();
    await page.keyboard.type("false && ");
    desk.tunnel.cut();
    await afterCut("typed-under-way");
    await button(page, "Go on typing").click();
    await page.keyboard.type("ls typed-*\n");
    await shows(page, /No such file/);

    await enter(page, "vim -u NONE -n note");
    await shows(page, /^~/);
    desk.tunnel.cut();
    await has(page, "#link", "Reconnecting…");
    desk.tunnel.mend();
    await has(page, "#link", "120 × 40");
    // The cut may have come before the last key was known to have arrived.
    if (await page.locator("#held").isVisible()) await button(page, "Go on typing").click();
    await page.keyboard.type("ifirst");
    const second = await desk.open({ address: page.url() });
    await shows(second, /^first/);
    await page.keyboard.press("Escape");
    await enter(page, ":wq");
    await shows(page, /\$ vim/);
    await enter(page, "cat note; stty -echo; printf '\\033[6n'; read -d R a; echo asked; read b; stty echo; echo \"got ${#b}\"");
    await shows(second, /^asked/);
    await page.keyboard.type("x\n");
    await shows(page, /^got 1\s*$/);
    await shows(page, /^first/);
  },

  async "a flood ends with its last lines, a stalled tab holds nobody up, and the transcript has pages"(desk) {
    const page = await desk.atShell();
    desk.tunnel.stall();
    assert.match(await desk.agent("run", "s", "seq 1 2000000"), /^2000000$/m);
    desk.tunnel.cut();
    desk.tunnel.mend();
    await shows(page, /^2000000\s*$/);
    await desk.agent("run", "s", "seq 1 1000000");
    await shows(page, /^1000000\s*$/);
    await desk.agent("run", "s", "seq 1 1200");
    await button(page, "Transcript").click();
    const [first] = (await (await has(page, "#transcript-text", /\n1200\n\$/)).innerText()).split("\n");
    await button(page, "Earlier").click();
    await has(page, "#transcript-text", new RegExp(`^${first - 500}\n[^]*\n${first - 1}\n?$`));
    await button(page, "Later").click();
    await has(page, "#transcript-text", new RegExp(`^${first}\n`));
  },
};
