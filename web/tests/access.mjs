// Who may do what.
import assert from "node:assert/strict";
import { once } from "node:events";
import { createServer } from "node:http";
import { button, shows } from "./desk.mjs";

export default {
  async "a read-only page only watches, and a wrong token and a foreign page get nothing"(desk) {
    const address = await desk.serve("--read-only");
    const page = await desk.atShell({ address });
    assert.ok(await button(page, "Deny").isDisabled());
    const [{ id }] = await desk.sessions();
    const refusal = await page.evaluate(async (session) => {
      const line = new WebSocket(new URL("line", location.href).href.replace("http", "ws"));
      const told = (wanted) =>
        new Promise((resolve) => line.addEventListener("message", async ({ data }) => (await new Blob([data]).text()).includes(wanted) && resolve(data)));
      await told("news");
      line.send(JSON.stringify({ join: { session, size: { cols: 120, rows: 40 }, turn: 1 } }));
      line.send(new TextEncoder().encode("touch never\r"));
      await told("read-only");
      line.send(JSON.stringify({ call: { id: 1, ask: { mode: { session, mode: "deny" } } } }));
      return JSON.parse(await told('"answer"')).answer.error.code;
    }, id);
    assert.equal(refusal, "denied");
    assert.match(await desk.agent("run", "s", "ls never"), /No such file/);
    await shows(page, /No such file/);

    const opens = (at, path = "line") =>
      page.evaluate((url) => new Promise((resolve) => {
        const line = new WebSocket(url);
        for (const event of ["open", "error"]) line.addEventListener(event, () => resolve(event === "open"));
      }), `${at.replace("http", "ws")}${path}`);
    const wrong = address.replace(/_web_./, "_web_x");
    assert.deepEqual([await opens(address), await opens(wrong), await opens(address, "line/unnamed")], [true, false, false]);
    assert.equal((await page.goto(wrong)).status(), 401);

    const foreign = createServer((_, response) => response.end("elsewhere"));
    await once(foreign.listen(0, "127.0.0.1"), "listening");
    desk.endings.push(() => (foreign.close(), foreign.closeAllConnections()));
    await page.goto(`http://127.0.0.1:${foreign.address().port}/`);
    assert.equal(await opens(address), false);
  },
};
