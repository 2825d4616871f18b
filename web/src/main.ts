/** Puts the machines' news on the page, and opens what the tab's address names. */

import { byId, setText, showText } from "./dom";
import { cycleWithF6 } from "./focus";
import { List } from "./list";
import { Machine } from "./machine";
import { type Alert, notify } from "./notify";
import { requestsOf, showRequests } from "./requests";
import { SessionView } from "./session";
import { addressOf, fullName, liveOn, needsPerson, ofPast, type Session, wanted } from "./sessions";
import { offerStop, showStop } from "./stop";
import { admitTerminalStyles } from "./styles";
import { unread } from "./talk";
import { type Go, Timeline } from "./timeline";

/** The address of all sessions' timeline. No session's name is empty. */
const HISTORY = "#~history";

const go: Go = (item, view) => {
  const address = addressOf({ name: fullName(item.machine, item.entry.name), id: item.entry.session });
  if (address !== location.hash) history.pushState(null, "", address);
  jump = () => sessionView.goTo(item, view);
  show();
};

const here = new Machine("", show);
const machines = [here, ...(document.body.dataset.machines ?? "").split(" ").filter(Boolean).map((name) => new Machine(name, show))];
const [list, sessionView, everything] = [new List(machines), new SessionView(go), new Timeline("history", true, go)];

let current: Session | undefined;
/** What is to be done in the session that is being opened, once it is known. */
let jump: (() => void) | undefined;
let visits = 0;

function allSessions(): Session[] {
  const live = machines.flatMap(liveOn);
  const ended = machines.flatMap((machine) => [machine.news?.past.chosen, ...(machine.news?.past.latest ?? [])].flatMap((past) => (past ? [ofPast(machine, past)] : [])));
  // One that has stored nothing stays for as long as it is open.
  const open = current ? [{ ...current, live: undefined }] : [];
  const seen = new Set<string>();
  return [...live, ...ended, ...open].filter((session) => !seen.has(addressOf(session)) && seen.add(addressOf(session)));
}

/** The session that the address names, or else why there is none. */
function choose(sessions: Session[]): Session | string {
  const { name, id } = wanted();
  if (!name) return sessions.find(needsPerson) ?? sessions.find(({ live }) => live) ?? "";
  const found = sessions.find((session) => session.name === name && (!id || session.id === id));
  const machine = machines.find((one) => one.name && name.startsWith(`${one.name}/`)) ?? here;
  if (found) return found;
  machine.choose(id);
  if (machine.news?.past.asked !== id || machine.news.silent.some((silent) => fullName(machine, silent) === name)) return `Looking for ${name}…`;
  return id ? `That session, ${name}, has ended, and nothing is stored of it.` : `No live session is named ${name}. The filter finds those that have ended.`;
}

function alerts(sessions: Session[]): Alert[] {
  const requests = requestsOf(sessions);
  const atPassword = sessions.filter(({ live }) => live?.info.state === "password");
  const talking = sessions.filter(unread);
  showRequests(requests, atPassword, talking);
  return [
    ...requests.map(({ key, request, sessions: [session] }) => ({ key, session, text: `${request.who} asks for your approval` })),
    ...atPassword.map((session) => ({ key: addressOf(session), session, text: "a password is being asked for" })),
    ...talking.map((session) => ({ key: `${session.id} ${unread(session)?.id}`, session, text: `${unread(session)?.agent} has a message for you` })),
  ].map(({ key, session, text }) => ({ key, text: `${session.name}: ${text}`, address: addressOf(session) }));
}

function show(): void {
  showText(byId("problem"), here.problem && `${here.problem} If you have started it anew, open its new address.`);
  if (!here.news) return;
  const [sessions, isHistory] = [allSessions(), location.hash === HISTORY];
  const chosen = isHistory ? "" : choose(sessions);
  current = typeof chosen === "string" ? undefined : chosen;
  if (current && location.hash !== addressOf(current)) history.replaceState(null, "", addressOf(current));
  const calling = sessions.filter(needsPerson).map(({ name }) => name);
  const lead = calling.length ? `(${calling.length}) ${calling.join(", ")} need${calling.length > 1 ? "" : "s"} you` : isHistory ? "History" : current?.name;
  document.title = lead ? `${lead} · pairtty` : "pairtty";
  byId("watching").hidden = !here.news.read_only;
  byId("empty").hidden = isHistory || chosen !== "";
  byId("missing").hidden = typeof chosen !== "string" || !chosen;
  if (typeof chosen === "string") setText(byId("missing"), chosen);
  byId("history").hidden = !isHistory;
  byId("to-history").setAttribute("aria-current", String(isHistory));
  showStop(machines, here.news.read_only);
  list.show(sessions, current);
  sessionView.show(current);
  notify(alerts(sessions));
  if (isHistory) everything.show(machines, undefined, JSON.stringify([visits, machines.map(({ isUp }) => isUp)]));
  if (!current) return;
  jump?.();
  jump = undefined;
}

function showList(isShown: boolean): void {
  byId("menu").setAttribute("aria-expanded", String(isShown));
}

admitTerminalStyles();
cycleWithF6();
offerStop(machines);
// What has come into view may count as read.
addEventListener("focus", show);
addEventListener("hashchange", () => ((jump = undefined), show()));
byId("menu").addEventListener("click", () => showList(byId("menu").getAttribute("aria-expanded") !== "true"));
// A link is followed at once, so that the very next key goes to its session. A finger's would bring up a keyboard.
addEventListener("click", (event) => {
  const link = (event.target as Element).closest("a");
  if (!link?.hash || event.ctrlKey || event.metaKey || event.shiftKey) return show();
  event.preventDefault();
  if (link.hash !== location.hash) history.pushState(null, "", link.hash);
  visits++;
  jump = (event as PointerEvent).pointerType === "touch" ? undefined : () => sessionView.focus();
  if (link.classList.contains("reply")) jump = () => sessionView.reply();
  showList(false);
  show();
});
