/** A session's commands, the latest first. */

import { attempt, byId, make, refill, setText } from "./dom";
import { ask, type Command, type Session } from "./server";

let shown: Session | undefined;

function duration(ms: number): string {
  if (ms < 1000) return `${ms} ms`;
  if (ms < 60_000) return `${(ms / 1000).toFixed(ms < 10_000 ? 1 : 0)} s`;
  const minutes = Math.floor(ms / 60_000);
  return minutes < 60 ? `${minutes} min ${Math.floor(ms / 1000) % 60} s` : `${Math.floor(minutes / 60)} h ${minutes % 60} min`;
}

function row({ command, by, exit_code, running, duration_ms }: Command, at: number): HTMLElement {
  const about = [by === "person" ? "You" : "Agent", ...(duration_ms === undefined ? [] : [duration(duration_ms)])];
  const outcome = exit_code === null ? make("span", "", running ? "running" : "no code") : make("span", exit_code ? "bad" : "good", `exit ${exit_code}`);
  const button = make("button", "", make("code", "cut", command ?? "…"), make("span", "", about.join(" · ")), outcome);
  button.dataset.key = String(at);
  return make("li", "", button);
}

async function open(session: string, { command, from_line, to_line }: Command): Promise<void> {
  const output = from_line === null ? "" : await ask(session, "output", { first: from_line, last: to_line });
  setText(byId("output-of"), command ?? "…");
  setText(byId("output-text"), output || "(no output)");
  byId<HTMLDialogElement>("output").showModal();
}

byId("commands").addEventListener("click", ({ target }) => {
  const command = shown?.commands[Number((target as Element).closest("button")?.dataset.key)];
  if (shown && command) attempt(open(shown.info.id, command));
});

export function showTimeline(session: Session): void {
  shown = session;
  const hint = session.untracked ? "Yours are listed only at a hooked shell's prompt." : session.commands.length ? "" : "None yet.";
  setText(byId("untracked"), hint);
  byId("untracked").hidden = !hint;
  refill(byId("commands"), session.commands.map(row).toReversed());
}
