/** The list of sessions, and its filter. That also finds sessions that ended long ago. */

import { attempt, byId, make, onPause, part, type Row, Rows, setText, showText, stamp } from "./dom";
import type { Machine } from "./machine";
import { addressOf, doing, fullName, needsPerson, ofPast, type Session, stateOf } from "./sessions";
import { moment } from "./words";

/** How many more ended sessions each machine is asked for at a time. */
const MORE = 50;

const filter = byId<HTMLInputElement>("filter");

function machineRow(machine: Machine): Row<Machine> {
  const [text, again] = [make("p"), make("button", "", "Try again")];
  again.addEventListener("click", () => (machine.connect(), setText(text, `Connecting to ${machine.name}…`)));
  const update = (): void => {
    setText(text, machine.problem || `Connecting to ${machine.name}…`);
    again.hidden = !machine.problem;
  };
  return { element: make("li", "", text, again), update };
}

export class List {
  private readonly live = new Rows<Session>(byId("live"), addressOf, () => this.row());
  private readonly ended = new Rows<Session>(byId("ended"), addressOf, () => this.row());
  private readonly away = new Rows<Machine>(byId("machines"), ({ name }) => name, machineRow);
  private shown: { sessions: Session[]; current?: Session } = { sessions: [] };
  /** What the machines have found beyond their latest. */
  private found: { sessions: Session[]; more?: boolean } = { sessions: [] };
  private count = 0;
  private searches = 0;

  constructor(private readonly machines: Machine[]) {
    filter.addEventListener("input", () => this.draw());
    onPause(filter, () => this.find(filter.value.trim() ? MORE : 0));
    byId("older").addEventListener("click", () => this.find(this.count + MORE));
    filter.addEventListener("keydown", (event) => {
      if (event.key !== "Enter" || event.isComposing) return;
      // It would otherwise be typed in the terminal, which gets the focus.
      event.preventDefault();
      byId("lists").querySelector("a")?.click();
    });
  }

  show(sessions: Session[], current?: Session): void {
    this.shown = { sessions, current };
    this.draw();
  }

  private find(count: number): void {
    const search = ++this.searches;
    const ask = async (machine: Machine): Promise<typeof this.found> => {
      const { sessions, more } = await machine.call("find", { like: this.words(machine.name)[0] ?? "", count });
      return { sessions: sessions.map((past) => ofPast(machine, past)), more };
    };
    const take = (all: (typeof this.found)[]): void => {
      if (search !== this.searches) return;
      this.found = { sessions: all.flatMap(({ sessions }) => sessions), more: count ? all.some(({ more }) => more) : undefined };
      this.draw();
    };
    this.count = count;
    void attempt(byId("find-problem"), Promise.all(this.machines.filter(({ isUp }) => isUp && count).map(ask)).then(take));
  }

  /** The filter's words, as far as they aren't about the name of the `machine`. */
  private words(machine = ""): string[] {
    const prefix = `${machine.toLowerCase()}/`;
    const words = filter.value.toLowerCase().split(/\s+/);
    return words.filter((word) => word && !(machine && prefix.includes(word))).map((word) => (machine && word.startsWith(prefix) ? word.slice(prefix.length) : word));
  }

  private draw(): void {
    const [words, { sessions }] = [this.words(), this.shown];
    const fits = ({ name, command, id }: Session): boolean => words.every((word) => [name, id, ...command].join(" ").toLowerCase().includes(word));
    const known = new Set(sessions.map(addressOf));
    const all = [...sessions, ...this.found.sessions.filter((session) => !known.has(addressOf(session)))].filter(fits);
    const time = ({ past }: Session): string => past?.time ?? "9";
    const ended = all.filter(({ live }) => !live).toSorted((a, b) => time(b).localeCompare(time(a)));
    this.live.show(all.filter(({ live }) => live));
    this.ended.show(ended);
    this.away.show(this.machines.filter(({ name, isUp }) => name && !isUp));
    const silent = this.machines.flatMap((machine) => machine.news?.silent.map((name) => fullName(machine, name)) ?? []);
    showText(byId("silent"), silent.length > 0 ? `No answer from ${silent.join(", ")}.` : "");
    byId("ended-title").hidden = ended.length === 0;
    byId("older").hidden = !(this.found.more ?? this.machines.some(({ news }) => news?.past.more));
    byId("no-match").hidden = all.length > 0 || words.length === 0;
  }

  private row(): Row<Session> {
    const element = stamp("session-row");
    const link = element.firstElementChild as HTMLAnchorElement;
    const update = (session: Session): void => {
      const [{ name, command, live, past }, { current }] = [session, this.shown];
      link.href = addressOf(session);
      link.setAttribute("aria-current", String(current !== undefined && addressOf(current) === addressOf(session)));
      link.classList.toggle("calls", needsPerson(session));
      link.dataset.state = stateOf(session);
      setText(part(link, "name"), name);
      showText(part(link, "chip"), live?.info.mode ?? "");
      setText(part(link, "doing"), doing(session) + (live?.info.spawned && !needsPerson(session) ? " · spawned" : ""));
      setText(part(link, "last"), live ? live.info.last_line : [past && moment(past.time), command.join(" ")].filter(Boolean).join(" · "));
    };
    return { element, update };
  }
}
