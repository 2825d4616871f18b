// Fingers and an input method, by each browser's own protocol, so that the page gets the browser's own events.

function isFirefox(page) {
  return page.context().browser().browserType().name() === "firefox";
}

/** Playwright has no touch for Firefox, nor a public way to its WebDriver BiDi session. */
function bidi(page) {
  // oxlint-disable-next-line no-underscore-dangle
  return page._connection.toImpl(page).delegate._session;
}

/** Puts a finger on the middle of `part`, moves it `down` by so many pixels, and lifts it. */
export async function swipe(part, down) {
  await part.click({ trial: true });
  const [page, box] = [part.page(), await part.boundingBox()];
  const at = (share) => ({ x: Math.round(box.x + box.width / 2), y: Math.round(box.y + box.height / 2 + share * down) });
  const moves = down ? [0.25, 0.5, 0.75, 1].map(at) : [];
  if (isFirefox(page)) {
    const move = (point) => ({ type: "pointerMove", ...point });
    const actions = [move(at(0)), { type: "pointerDown", button: 0 }, ...moves.map(move), { type: "pointerUp", button: 0 }];
    const finger = { type: "pointer", id: "finger", parameters: { pointerType: "touch" }, actions };
    return void (await bidi(page).send("input.performActions", { context: bidi(page).sessionId, actions: [finger] }));
  }
  const line = await page.context().newCDPSession(page);
  // A swipe is slow by its events' own times. After a fling, Chromium would take the next tap only to stop that.
  let timestamp = Date.now() / 1000 - moves.length / 4;
  const touch = (type, ...touchPoints) => line.send("Input.dispatchTouchEvent", { type, touchPoints, timestamp: (timestamp += down ? 0.2 : 0) });
  await Promise.all([touch("touchStart", at(0)), ...moves.map((point) => touch("touchMove", point)), touch("touchEnd")]);
}

export function tap(part) {
  return swipe(part, 0);
}

/** Composes `draft`, and then commits `text` in its place. */
export async function compose(page, draft, text) {
  if (!isFirefox(page)) {
    const line = await page.context().newCDPSession(page);
    await line.send("Input.imeSetComposition", { text: draft, selectionStart: draft.length, selectionEnd: draft.length });
    return void (await line.send("Input.insertText", { text }));
  }
  const { contexts } = await bidi(page).send("browsingContext.getTree", { "moz:scope": "chrome", maxDepth: 0 });
  const expression = `if (window.gBrowser?.currentURI.spec === ${JSON.stringify(page.url())}) {
    const method = Cc["@mozilla.org/text-input-processor;1"].createInstance(Ci.nsITextInputProcessor);
    method.beginInputTransactionForTests(window);
    method.setPendingCompositionString(${JSON.stringify(draft)});
    method.appendClauseToPendingComposition(${draft.length}, method.ATTR_RAW_CLAUSE);
    method.flushPendingComposition();
    method.commitCompositionWith(${JSON.stringify(text)});
  }`;
  await Promise.all(contexts.map(({ context }) => bidi(page).send("script.evaluate", { expression, target: { context }, awaitPromise: false })));
}
