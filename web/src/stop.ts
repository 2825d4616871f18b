/** Stops all agents, on every machine, and lets them go on. */

import { byId, setText, showText } from "./dom";
import type { Machine } from "./machine";

/** Each machine that is missed is named, since agents may go on there. */
async function tellAll(machines: Machine[], stopped: boolean): Promise<void> {
  const tell = (machine: Machine): Promise<string> =>
    machine.call("stop", { stopped }).then(
      (missed) => (missed.length > 0 ? `No answer from ${missed.join(", ")}${machine.name && ` on ${machine.name}`}.` : ""),
      (error: Error) => error.message,
    );
  showText(byId("stop-problem"), "");
  showText(byId("stop-problem"), (await Promise.all(machines.map(tell))).filter(Boolean).join(" "));
}

const stoppedOf = (machines: Machine[]): Machine[] => machines.filter(({ news }) => news?.is_stopped);

export function offerStop(machines: Machine[]): void {
  byId("stop").addEventListener("click", () => tellAll(machines, true));
  byId("go-on").addEventListener("click", () => tellAll(stoppedOf(machines), false));
}

export function showStop(machines: Machine[], readOnly: boolean): void {
  const stopped = stoppedOf(machines).map(({ name }) => name || "this machine");
  byId("stop").hidden = byId("go-on").hidden = readOnly;
  byId("stopped").hidden = stopped.length === 0;
  setText(byId("stopped-where"), `Agents are stopped${machines.length > 1 ? ` on ${stopped.join(", ")}` : ""}. They can read, but not type.`);
}
