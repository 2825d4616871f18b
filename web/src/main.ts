/** The list of sessions, and the one that is open. */

import { attempt, byId, complain, make, refill, setText } from "./dom";
import { showRequest } from "./request";
import { Screen } from "./screen";
import { ask, type Overview, RECONNECT_MS, type Session, socket } from "./server";
import { admitTerminalStyles } from "./styles";
import { showTimeline } from "./timeline";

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
  ended: "Ended",
};
const LOST = "The connection to pairtty web is lost, and is being tried again. If you have started it anew, open its new address.";

let overview: Overview = { read_only: false, sessions: [] };
let events: WebSocket | undefined;
let screen: Screen | undefined;

/** It stays open after it has ended, until another is chosen. */
let current: Session | undefined;

function needsPerson({ request, info }: Session): boolean {
  return request !== null || info.state === "password";
}

function doing({ request, info }: Session): string {
  return request ? "Needs your approval" : (STATES[info.state] ?? (info.mode === "private" ? "Private" : "State unknown"));
}

function entry(session: Session): HTMLElement {
  const { id, name, state, mode, last_line, spawned } = session.info;
  const parts = [make("span", "dot"), make("span", "name cut", name), make("span", "chip", mode)];
  const details = [make("span", "doing cut", doing(session) + (spawned && !needsPerson(session) ? " · spawned" : "")), make("span", "last cut", last_line)];
  const link = make("a", needsPerson(session) ? "calls" : "", ...parts, ...details);
  link.href = `#${encodeURIComponent(name)}`;
  link.setAttribute("aria-current", String(id === current?.info.id));
  Object.assign(link.dataset, { key: id, state });
  return make("li", "", link);
}

function choose(): Session | undefined {
  const { sessions } = overview;
  const named = sessions.filter(({ info }) => `#${encodeURIComponent(info.name)}` === location.hash);
  const found = named.find(({ info }) => info.id === current?.info.id) ?? named[0];
  if (found || !current) return found ?? sessions.find(needsPerson) ?? sessions[0];
  return { ...current, request: null, info: { ...current.info, state: "ended" } };
}

function showSession(session: Session): void {
  const { id, name, command, title, mode, state } = session.info;
  setText(byId("name"), name);
  setText(byId("state"), doing(session));
  byId("state").classList.toggle("calls", needsPerson(session));
  setText(byId("command"), [command.join(" "), title].filter(Boolean).join("  ·  "));
  byId<HTMLFieldSetElement>("modes").disabled = overview.read_only || state === "ended" || session.refusal !== null;
  for (const button of byId("modes").querySelectorAll("button")) button.setAttribute("aria-pressed", String(button.dataset.mode === mode));
  showRequest(session, overview.read_only);
  showTimeline(session);
  if (screen?.id === id) return screen.update(session);
  screen?.close();
  screen = new Screen(session, overview.read_only);
  history.replaceState(null, "", `#${encodeURIComponent(name)}`);
  if (events?.readyState === WebSocket.OPEN) events.send(id);
}

function show(): void {
  current = choose();
  const calling = overview.sessions.filter(needsPerson).map(({ info }) => info.name);
  const lead = calling.length ? `(${calling.length}) ${calling.join(", ")} need${calling.length > 1 ? "" : "s"} you` : current?.info.name;
  document.title = lead ? `${lead} · pairtty` : "pairtty";
  byId("watching").hidden = !overview.read_only;
  byId("empty").hidden = current !== undefined;
  byId("session").hidden = current === undefined;
  refill(byId("sessions"), overview.sessions.map(entry));
  if (current) showSession(current);
}

function listen(): void {
  const line = socket("events");
  line.addEventListener("open", () => {
    complain("");
    if (current) line.send(current.info.id);
  });
  line.addEventListener("message", ({ data }: MessageEvent<string>) => {
    overview = JSON.parse(data) as Overview;
    show();
  });
  line.addEventListener("close", () => {
    complain(LOST);
    setTimeout(listen, RECONNECT_MS);
  });
  events = line;
}

admitTerminalStyles();
addEventListener("hashchange", show);
byId("modes").addEventListener("click", ({ target }) => {
  const { mode } = (target as HTMLElement).dataset;
  if (mode && current) attempt(ask(current.info.id, "mode", { mode }));
});
listen();
