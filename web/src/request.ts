/** The request that waits for the person's answer. */

import { attempt, byId, make, setText } from "./dom";
import { ask, type Session } from "./server";

/** A click that comes sooner was meant for something else. The session holds to that too. */
const TOO_SOON_MS = 600;

const DIFF_CLASSES: Record<string, string> = { "+": "added", "-": "removed" };

const [approve, reason, asked] = [byId<HTMLButtonElement>("approve"), byId<HTMLInputElement>("reason"), byId("asked")];
const alike = byId<HTMLButtonElement>("alike");
let shown: { session: string; id: number; at: number; seen: boolean } | undefined;

/** It can be approved once its end has been in view, for a moment. */
function arm(): void {
  if (shown) shown.seen ||= asked.scrollTop + asked.clientHeight >= asked.scrollHeight - 2;
  approve.disabled = alike.disabled = !shown?.seen || performance.now() < shown.at + TOO_SOON_MS;
  setText(approve, shown?.seen === false ? "Scroll to its end to approve" : "Approve");
}

function answer(approved: boolean, withAlike = false): void {
  if (shown) attempt(ask(shown.session, "answer", { id: shown.id, approved, alike: withAlike, reason: reason.value }));
}

asked.addEventListener("scroll", arm);
approve.addEventListener("click", () => answer(true));
alike.addEventListener("click", () => answer(true, true));
byId("answers").addEventListener("submit", (event) => {
  event.preventDefault();
  answer(false);
});

export function showRequest({ info, request }: Session, readOnly: boolean): void {
  byId("request").hidden = !request;
  byId("answers").hidden = readOnly;
  byId("password").hidden = info.state !== "password";
  if (!request) shown = undefined;
  if (!request || (shown?.session === info.id && shown.id === request.id)) return;
  shown = { session: info.id, id: request.id, at: performance.now(), seen: false };
  setText(byId("asker"), `${request.who} asks to ${request.verb}`);
  const colour = (line: string, at: number) => (request.is_diff && at > 0 && DIFF_CLASSES[line.charAt(0)]) || "";
  asked.replaceChildren(...request.lines.map((line, at) => make("span", colour(line, at), at > 0 ? `\n${line}` : line)));
  byId("facts").replaceChildren(...request.facts.flatMap(([label, fact]) => [make("dt", "", label), make("dd", "", fact)]));
  alike.hidden = request.alike === null;
  setText(alike, `Always allow ${request.alike}`);
  asked.scrollTop = 0;
  reason.value = "";
  arm();
  setTimeout(arm, TOO_SOON_MS + 20);
}
