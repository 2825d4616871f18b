// The page in Chromium. `cargo test web::` runs this, with pairtty on PATH and a home folder to work in.
import assert from "node:assert/strict";
import { once } from "node:events";
import { createServer } from "node:http";
import { test } from "node:test";
import { Desk, enter, launch, PATIENCE_MS, shows } from "./desk.mjs";

/** `work` gets a desk with the shell `s`, and a page that shows it. */
function atShell(name, work) {
  test(name, { timeout: 4 * PATIENCE_MS }, async (t) => {
    const desk = new Desk(await launch());
    t.after(() => desk.close());
    const address = await desk.serve();
    const page = await desk.open(address);
    await page.getByText("No sessions yet").waitFor();
    await desk.shell("s");
    await shows(page, /\$/);
    await work(desk, page, address);
    assert.deepEqual(desk.complaints, []);
  });
}

async function setMode(page, name) {
  await page.getByRole("button", { name, exact: true }).press("Enter");
  await page.getByRole("button", { name, exact: true, pressed: true }).waitFor();
}

atShell("the person types, pastes, resizes and takes turns, and the timeline has it", async (desk, page) => {
  await enter(page, "echo $((6*7))");
  await shows(page, /^42\s*$/);
  await page.keyboard.type("echo draft");
  await shows(page, /echo draft/);
  assert.match(await desk.cli("run", "s", "--timeout", "1s", "true"), /person_typing/);
  await page.evaluate(() => {
    const clipboardData = new DataTransfer();
    clipboardData.setData("text/plain", " é漢");
    document.activeElement.dispatchEvent(new ClipboardEvent("paste", { clipboardData }));
  });
  await page.keyboard.press("Enter");
  await shows(page, /^draft é漢\s*$/);
  await page.keyboard.press("F6");
  await page.keyboard.press("Enter");
  await page.locator("#link", { hasNotText: "120 × 40" }).waitFor();
  const [cols, rows] = (await page.locator("#link").innerText()).split(" × ");
  await enter(page, "stty size");
  await shows(page, new RegExp(`^${rows} ${cols}\\s*$`));

  await desk.cli("run", "s", "echo out; sleep 1; false");
  const latest = page.locator("#commands button").first().filter({ hasText: "exit 1" });
  assert.match(await latest.innerText(), /^echo out; sleep 1; false\s+Agent · (\d{3} ms|[1-9][\d.]* s)\s+exit 1$/);
  assert.match(await page.locator("#commands button").last().innerText(), /^echo \$\(\(6\*7\)\)\s+You · .*s\s+exit 0$/);
  await latest.click();
  await page.getByRole("dialog").waitFor();
  assert.equal((await page.locator("#output-text").innerText()).trim(), "out");
  await page.keyboard.press("Escape");
  await enter(page, "exit 3");
  await page.getByText("Ended, with status 3").waitFor();
});

atShell("vim comes back after a cut and in a second tab, and one party answers a query", async (desk, page, address) => {
  await enter(page, "vim -u NONE -n note");
  await shows(page, /^~/);
  await page.keyboard.type("ifirst");
  await shows(page, /^first/);
  desk.tunnel.cut();
  await page.getByText("Reconnecting…").waitFor();
  await page.locator("#link", { hasText: "120 × 40" }).waitFor();
  await shows(page, /^first/);
  const second = await desk.open(address);
  await shows(second, /^first/);
  await page.keyboard.type(" second");
  await shows(second, /^first second/);
  await page.keyboard.press("Escape");
  await enter(page, ":wq");
  await shows(page, /\$ vim/);
  await enter(page, "cat note; stty -echo; printf '\\033[6n'; read -d R a; echo asked; read b; stty echo; echo \"got ${#b}\"");
  await shows(second, /^asked/);
  await page.keyboard.type("x\n");
  await shows(page, /^got 1\s*$/);
  await shows(page, /^first second/);
});

atShell("a request is shown exactly, and approved or declined with a reason", async (desk, page) => {
  await setMode(page, "Ask");
  const approved = desk.cli("run", "s", "echo ok$((1+1)) #\u202e<b>");
  await page.getByText("Needs your approval").first().waitFor();
  assert.equal(await page.title(), "(1) s needs you · pairtty");
  assert.equal(await page.locator("#asked").innerText(), "echo ok$((1+1)) #<U+202E><b>");
  await page.getByRole("button", { name: "Approve" }).click();
  assert.match(await approved, /^ok2\n/);
  await page.locator("#request").waitFor({ state: "hidden" });

  const declined = desk.cli("run", "s", "touch never");
  await page.getByLabel("Reason to decline").fill("use staging");
  await page.keyboard.press("Enter");
  assert.match(await declined, /declined: .*use staging/);
  await setMode(page, "Private");
  assert.match(await desk.cli("read", "s"), /private: /);
  await setMode(page, "Allow");
  assert.match(await desk.cli("run", "s", "ls never"), /No such file/);
  await enter(page, "read -sp 'Password: '");
  await page.locator("#password").waitFor();
  assert.equal(await page.title(), "(1) s needs you · pairtty");
});

atShell("a request says where and why, and commands like it can be allowed", async (desk, page) => {
  await setMode(page, "Guard");
  const approved = desk.cli("run", "s", "--why", "<b>tidy</b>", "rm -f one; echo gone");
  await page.locator("#facts", { hasText: "it removes files (rm)" }).waitFor();
  assert.match(await page.locator("#facts").innerText(), /where\s+\S+@\S+:\/[^]*the agent says\s+"<b>tidy<\/b>"/);
  await page.getByRole("button", { name: "Always allow rm" }).click();
  assert.match(await approved, /^gone\n/);
  assert.match(await desk.cli("run", "s", "rm -f two; echo too"), /^too\n/);
});

atShell("a flood ends with its last lines, and a stalled tab holds nobody up", async (desk, page) => {
  await desk.cli("run", "s", "seq 1 1000000");
  await shows(page, /^1000000\s*$/);
  desk.tunnel.stall();
  assert.match(await desk.cli("run", "s", "seq 1 2000000"), /^2000000$/m);
  desk.tunnel.cut();
  await shows(page, /^2000000\s*$/);
});

atShell("markup in a title, a command and output stays text", async (desk, page) => {
  const markup = "<img src=x onerror=alert(1)><b>bold</b>";
  await desk.cli("run", "s", `printf '\\033]0;%s\\007' '${markup}'; echo '${markup}'`);
  await page.locator("#command", { hasText: markup }).waitFor();
  await shows(page, new RegExp("^<img src=x"));
  await page.locator("#commands button", { hasText: "exit 0" }).first().click();
  await page.locator("#output-text", { hasText: markup }).waitFor();
  assert.equal(await page.locator("b, img[src=x]").count(), 0);
});

atShell("a read-only page only watches", async (desk) => {
  const page = await desk.open(await desk.serve("--read-only"), { viewport: { width: 390, height: 800 } });
  await shows(page, /\$/);
  assert.ok(await page.getByRole("button", { name: "Deny" }).isDisabled());
  assert.ok(await page.evaluate(() => document.documentElement.scrollWidth <= innerWidth));
  const { id } = JSON.parse(await desk.cli("ls", "--json")).sessions[0];
  const status = await page.evaluate(async (session) => {
    const line = new WebSocket(new URL(`${session}/terminal`, location.href).href.replace("http", "ws"));
    await new Promise((resolve) => line.addEventListener("open", resolve));
    const told = new Promise((resolve) => line.addEventListener("message", async ({ data }) => (await data.text()).includes("read-only") && resolve()));
    line.send(JSON.stringify({ attach: { cols: 120, rows: 40 } }));
    line.send(new TextEncoder().encode("touch never\r"));
    await told;
    const request = { method: "POST", headers: { "Content-Type": "application/json" }, body: '{"mode":"deny"}' };
    return (await fetch(`${session}/mode`, request)).status;
  }, `sessions/${id}`);
  assert.equal(status, 403);
  assert.match(await desk.cli("run", "s", "ls never"), /No such file/);
});

atShell("a wrong token and a foreign page get nothing", async (desk, page, address) => {
  const opens = (from, at) =>
    from.evaluate((url) => new Promise((resolve) => {
      const line = new WebSocket(url);
      for (const event of ["open", "error"]) line.addEventListener(event, () => resolve(event === "open"));
    }), `${at.replace("http", "ws")}events`);
  const wrong = address.replace(/_web_./, "_web_x");
  assert.deepEqual([await opens(page, address), await opens(page, wrong)], [true, false]);
  assert.equal((await page.goto(wrong)).status(), 401);

  const foreign = createServer((_, response) => response.end("elsewhere"));
  await once(foreign.listen(0, "127.0.0.1"), "listening");
  desk.endings.push(() => (foreign.close(), foreign.closeAllConnections()));
  await page.goto(`http://127.0.0.1:${foreign.address().port}/`);
  assert.equal(await opens(page, address), false);
});
