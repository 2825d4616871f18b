/** The sessions of all machines, live and ended, and the address of each. */

import type { Machine } from "./machine";
import type { Live, Past } from "./server";
import { ending } from "./words";

export interface Session {
  machine: Machine;
  id: string;
  /** With its machine's, unless that is this one. */
  name: string;
  command: string[];
  /** None once it has ended. */
  live?: Live;
  /** What is stored of it. */
  past?: Past;
}

const STATES: Record<string, string> = {
  prompt: "At a prompt",
  person_typing: "You are typing",
  running: "Running",
  password: "Needs a password",
  question: "At a question",
  pager: "In a pager",
  "full-screen": "Full-screen",
  suspended: "Suspended",
  unreachable: "Not connected",
};

/** `web2` comes before `web10`. */
const ORDER = new Intl.Collator("en", { numeric: true });

export function fullName(machine: Machine, name: string): string {
  return machine.name ? `${machine.name}/${name}` : name;
}

export function ofPast(machine: Machine, past: Past): Session {
  return { machine, id: past.id, name: fullName(machine, past.name), command: past.command, past };
}

export function liveOn(machine: Machine): Session[] {
  const { sessions = [], past } = machine.news ?? {};
  const one = (live: Live): Session => {
    const { id, name, command } = live.info;
    return { machine, id, name: fullName(machine, name), command, live, past: past?.chosen?.id === id ? past.chosen : undefined };
  };
  return sessions.map(one).toSorted((a, b) => ORDER.compare(a.name, b.name));
}

export function needsPerson({ live }: Session): boolean {
  return Boolean(live?.request) || live?.info.state === "password";
}

export function stateOf({ machine, live, past }: Session): string {
  if (!live) return past?.exit_code ? "failed" : "ended";
  return machine.isUp ? live.info.state : "unreachable";
}

export function doing(session: Session): string {
  const { live, past } = session;
  if (!live) return ending(past?.exit_code ?? null);
  if (live.request) return "Needs your approval";
  return STATES[stateOf(session)] ?? (live.info.mode === "private" ? "Private" : "State unknown");
}

/** It has the id, so that it never comes to stand for a later session of the same name. */
export function addressOf({ name, id }: { name: string; id: string }): string {
  return `#${encodeURI(name)}~${encodeURI(id)}`;
}

/** What the tab's address names. One that the person has written may lack the id. */
export function wanted(): { name: string; id: string } {
  const [name = "", id = ""] = location.hash.slice(1).replaceAll("%25", "%").split("~");
  return { name, id };
}
