/** All that waits for the person, in one place: requests for approval, prompts for a password, and what agents have said. */

import { attempt, byId, keepDraft, make, part, type Row, Rows, setText, showLines, showText, stamp } from "./dom";
import type { Request } from "./server";
import { addressOf, type Session } from "./sessions";
import { markRead, unread } from "./talk";

/** A click that comes sooner was meant for something else. The session holds to that too. */
const TOO_SOON_MS = 600;

export interface Waiting {
  key: string;
  request: Request;
  /** Those that show it. One call to a fleet has several. */
  sessions: [Session, ...Session[]];
}

class Card implements Row<Waiting> {
  readonly element = stamp("request-card");
  private readonly approve = part<HTMLButtonElement>(this.element, "approve");
  private readonly alike = part<HTMLButtonElement>(this.element, "alike");
  private readonly decline = part<HTMLButtonElement>(this.element, "decline");
  private readonly reason = part<HTMLInputElement>(this.element, "reason");
  private readonly problem = part(this.element, "problem");
  private wasUp = true;
  /** Whether its end has been in view, and whether it has stood still for a moment. */
  private is = { seen: false, steady: false };
  /** The addresses of the sessions to which an answer has gone out. */
  private readonly answered = new Set<string>();
  private timer = 0;

  constructor(private waiting: Waiting) {
    const { element, reason } = this;
    const { request } = waiting;
    const [asked, end] = [part(element, "asked"), make("span", "end")];
    showLines(asked, request.lines, request.is_diff);
    asked.append(end);
    part(element, "facts").append(...request.facts.flatMap(([label, fact]) => [make("dt", "", label), make("dd", "", fact)]));
    showText(this.alike, request.alike === null ? "" : `Always allow ${request.alike}`);
    reason.value = sessionStorage.getItem(request.key) ?? "";
    keepDraft(reason, () => request.key);
    const watcher = new IntersectionObserver((entries) => {
      if (!entries.some(({ isIntersecting }) => isIntersecting)) return;
      watcher.disconnect();
      this.is.seen = true;
      this.settle();
    });
    watcher.observe(end);
    this.approve.addEventListener("click", () => this.answer(true));
    this.alike.addEventListener("click", () => this.answer(true, true));
    part(element, "answers").addEventListener("submit", (event) => (event.preventDefault(), this.answer(false)));
  }

  update(waiting: Waiting): void {
    const [{ request, sessions }, { element }] = [waiting, this];
    const [session] = sessions;
    if (sessions.length > this.waiting.sessions.length) this.settle();
    this.waiting = waiting;
    setText(part(element, "asker"), `${request.who} asks to ${request.verb}`);
    setText(part(element, "where"), sessions.length > 1 ? `${session.name} and ${sessions.length - 1} more` : (request.session ?? session.name));
    part<HTMLAnchorElement>(element, "where").href = addressOf(session);
    showText(part(element, "question"), session.live?.question.join("\n") ?? "");
    part(element, "answers").hidden = session.machine.news?.read_only ?? true;
    if (session.machine.isUp && !this.wasUp) showText(this.problem, "");
    this.wasUp = session.machine.isUp;
    this.arm();
  }

  /** It has come into view, or has moved to where another was. */
  settle(): void {
    clearTimeout(this.timer);
    this.is.steady = false;
    this.timer = setTimeout(() => ((this.is.steady = true), this.arm()), TOO_SOON_MS);
    this.arm();
  }

  private unanswered(): Session[] {
    return this.waiting.sessions.filter((session) => !this.answered.has(addressOf(session)));
  }

  private arm(): void {
    const [{ seen, steady }, answered] = [this.is, this.unanswered().length === 0];
    this.approve.disabled = this.alike.disabled = !seen || !steady || answered;
    this.decline.disabled = answered;
    setText(this.approve, seen ? "Approve" : "Scroll to its end to approve");
  }

  /** Each session of a fleet is told, since one that an agent has spawned may not pass an answer on. */
  private async answer(approved: boolean, alike = false): Promise<void> {
    const [{ key }, sessions] = [this.waiting.request, this.unanswered()];
    const tell = async (session: Session): Promise<void> => {
      const verdict = { id: session.live?.request?.id ?? 0, approved, alike, reason: this.reason.value };
      this.answered.add(addressOf(session));
      await session.machine.call("answer", { session: session.id, verdict }).catch((error: Error) => {
        if (error.cause === "changed" && sessions.length > 1) return;
        this.answered.delete(addressOf(session));
        this.arm();
        throw error;
      });
    };
    // The keyboard would be lost with the button.
    byId("requests").focus({ preventScroll: true });
    const told = Promise.all(sessions.map(tell));
    this.arm();
    if (await attempt(this.problem, told)) sessionStorage.removeItem(key);
  }
}

function passwordRow(session: Session): Row<Session> {
  const link = make("a", "where", session.name);
  link.href = addressOf(session);
  return { element: make("li", "", link, " asks for a password. Type it in its terminal; agents never see it."), update: () => {} };
}

function talkRow(first: Session): Row<Session> {
  const element = stamp("talk-row");
  let session = first;
  const update = (latest: Session): void => {
    session = latest;
    for (const link of element.querySelectorAll("a")) link.href = addressOf(session);
    setText(part(element, "where"), session.name);
    setText(part(element, "asker"), `${unread(session)?.agent} says`);
    setText(part(element, "said"), unread(session)?.lines.join("\n") ?? "");
  };
  for (const control of element.querySelectorAll(".answers > *")) control.addEventListener("click", () => markRead(session));
  return { element, update };
}

const talks = new Rows<Session>(byId("talks"), addressOf, talkRow);
const cards = new Rows<Waiting, Card>(byId("cards"), ({ key }) => key, (waiting) => new Card(waiting));
const passwords = new Rows<Session>(byId("passwords"), addressOf, passwordRow);

/** Each request once, and with its own session if that is on the page. */
export function requestsOf(sessions: Session[]): Waiting[] {
  const all = new Map<string, Waiting>();
  const isCopy = ({ live }: Session): number => Number(Boolean(live?.request?.session));
  for (const session of sessions.toSorted((a, b) => isCopy(a) - isCopy(b))) {
    const request = session.live?.request;
    if (!request) continue;
    const key = JSON.stringify([request.key, request.verb, request.lines]);
    const known = all.get(key);
    if (!known) all.set(key, { key, request, sessions: [session] });
    else if (!isCopy(session)) known.sessions.push(session);
  }
  return [...all.values()];
}

/** A new one goes below the others, so that no button comes to be where another was. */
export function showRequests(requests: Waiting[], atPassword: Session[], talking: Session[]): void {
  const before = [...cards.rows.keys()];
  const place = ({ key }: Waiting): number => (cards.rows.has(key) ? before.indexOf(key) : before.length);
  cards.show(requests.toSorted((a, b) => place(a) - place(b)));
  if (before.some((key) => !cards.rows.has(key))) for (const card of cards.rows.values()) card.settle();
  passwords.show(atPassword);
  talks.show(talking);
  const count = requests.length + atPassword.length + talking.length;
  setText(byId("requests-title"), `Waiting for you: ${count}`);
  byId("requests").hidden = count === 0;
}
