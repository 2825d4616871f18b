/** What was done, the latest first: in one session, or in all of them. */

import { attempt, byId, onPause, part, type Row, Rows, setText, showLines, showText, stamp } from "./dom";
import type { Machine } from "./machine";
import type { Cursor, Entries, Entry } from "./server";
import { addressOf, fullName } from "./sessions";
import { duration, moment, sentence } from "./words";

/** How much of an entry's text is shown before it is opened, and how much of its output after. */
const [LEAD_LINES, OUTPUT_LINES] = [3, 500];

const MINUTE_MS = 60_000;

export interface Item {
  machine: Machine;
  entry: Entry;
}

/** Opens an item's session, with its transcript or its recording at that item. */
export type Go = (item: Item, view: "transcript" | "recording") => void;

function compare(a: Cursor, b: Cursor): number {
  return a[0] - b[0] || a[1] - b[1];
}

async function output({ machine, entry }: Item): Promise<string> {
  const { session, from_line, to_line } = entry;
  if (from_line === null) return "";
  const count = to_line === null ? OUTPUT_LINES : to_line - from_line + 1;
  const lines = await machine.call("lines", { session, from: { line: from_line, byte: 0 }, count: Math.min(count, OUTPUT_LINES) });
  const isCut = lines.next !== null && lines.next.line <= (to_line ?? lines.total);
  return lines.text + (isCut ? "\n[the transcript has the rest]" : "");
}

function isRecorded({ machine, entry }: Item): boolean {
  const chosen = machine.news?.past.chosen;
  return entry.is_recorded || (chosen?.id === entry.session && chosen.is_recorded);
}

function row(first: Item, withName: boolean, go: Go): Row<Item> {
  const element = stamp("entry-row");
  const details = element.firstElementChild as HTMLDetailsElement;
  let [item, drawn] = [first, ""];
  const fill = (): void => {
    const { lines, diff, place, note, from_line } = item.entry;
    const rest = details.open || lines.length <= LEAD_LINES ? [] : [`… ${lines.length - LEAD_LINES} more lines`];
    showText(part(element, "text"), (rest.length > 0 ? [...lines.slice(0, LEAD_LINES), ...rest] : lines).join("\n"));
    if (!details.open) return;
    showText(part(element, "place"), [place, note].filter(Boolean).join(" · "));
    showLines(part(element, "diff"), diff, true);
    part(element, "diff").hidden = diff.length === 0;
    part(element, "read").hidden = from_line === null;
    part(element, "watch").hidden = item.entry.untimed || !isRecorded(item);
    void attempt(part(element, "problem"), output(item).then((text) => showText(part(element, "output"), text)));
  };
  const update = (latest: Item): void => {
    const { entry, machine } = latest;
    const mark = JSON.stringify([entry, isRecorded(latest)]);
    if (drawn === mark) return;
    [item, drawn] = [latest, mark];
    const [name, took] = [fullName(machine, entry.name), entry.duration_ms === null ? "" : duration(entry.duration_ms)];
    const who = [entry.by === "person" ? "You" : entry.by, entry.verb].filter(Boolean).join(": ");
    setText(part(element, "about"), [!entry.untimed && moment(entry.cursor[0]), withName && name, who, took].filter(Boolean).join(" · "));
    setText(part(element, "outcome"), entry.outcome);
    showText(part(element, "matches"), entry.matches.join("\n"));
    element.classList.toggle("failed", entry.has_failed);
    Object.assign(part(element, "open"), { href: addressOf({ name, id: entry.session }), hidden: !withName });
    fill();
  };
  details.addEventListener("toggle", fill);
  part(element, "read").addEventListener("click", () => go(item, "transcript"));
  part(element, "watch").addEventListener("click", () => go(item, "recording"));
  return { element, update };
}

export class Timeline {
  private readonly element = stamp("timeline-form");
  private readonly search = part<HTMLInputElement>(this.element, "search");
  private readonly failed = part<HTMLInputElement>(this.element, "only-failed");
  private readonly until = part<HTMLInputElement>(this.element, "until");
  private readonly rows: Rows<Item>;
  private scope: { machines: Machine[]; session?: string } = { machines: [] };
  private loaded = new Map<Machine, Entries>();
  private mark = "";
  /** While the latest entries are being asked for: whether that must be done again. */
  private refreshing: { again: boolean } | undefined;

  /** It goes into the element `id`. */
  constructor(id: string, withNames: boolean, go: Go) {
    const { element } = this;
    byId(id).append(element);
    this.rows = new Rows<Item>(part(element, "entries"), ({ machine, entry }) => `${machine.name}/${entry.key}`, (item) => row(item, withNames, go));
    part(element, "when").hidden = !withNames;
    onPause(part(element, "sieve"), () => this.restart());
    part(element, "earlier").addEventListener("click", () => this.load(true));
  }

  /** It asks again whenever `mark` changes. */
  show(machines: Machine[], session: string | undefined, mark: string): void {
    const isOther = session !== this.scope.session;
    const hasChanged = mark !== this.mark;
    [this.scope, this.mark] = [{ machines, session }, mark];
    if (isOther) {
      [this.search.value, this.failed.checked] = ["", false];
      this.rows.show([]);
      this.restart();
    } else if (hasChanged) {
      void this.refresh();
    }
  }

  private restart(): void {
    [this.loaded, this.refreshing] = [new Map(), undefined];
    void this.refresh();
  }

  /** One at a time, so that no answer is overtaken by an older one. */
  private async refresh(): Promise<void> {
    if (this.refreshing) return void (this.refreshing.again = true);
    const refreshing = { again: false };
    this.refreshing = refreshing;
    await this.load(false);
    if (this.refreshing !== refreshing) return;
    this.refreshing = undefined;
    if (refreshing.again) await this.refresh();
  }

  /** Asks for the latest entries, or for those `earlier` than it has. */
  private async load(earlier: boolean): Promise<void> {
    const [{ loaded }, { machines, session }] = [this, this.scope];
    const ask = async (machine: Machine): Promise<void> => {
      const picked: Cursor | undefined = this.until.value ? [Date.parse(this.until.value) + MINUTE_MS, 0] : undefined;
      const until = earlier ? (loaded.get(machine)?.until ?? undefined) : picked;
      const got = await machine.call("timeline", { session, search: this.search.value.trim(), failed: this.failed.checked, until });
      const had = loaded.get(machine) ?? got;
      const [newer, older] = earlier ? [had, got] : [got, had];
      const rest = older.entries.filter(({ cursor }) => newer.until && compare(cursor, newer.until) < 0);
      // What it had is kept only if nothing can lie between that and the latest.
      const isJoined = earlier || (rest.length > 0 && rest.length < had.entries.length);
      loaded.set(machine, isJoined ? { ...got, entries: [...newer.entries, ...rest], until: older.until } : got);
      if (loaded === this.loaded) this.draw();
    };
    const asked = machines.filter((machine) => machine.isUp && (!earlier || loaded.get(machine)?.until));
    await attempt(part(this.element, "problem"), Promise.all(asked.map(ask)));
  }

  private draw(): void {
    const { element, loaded } = this;
    // Before this time, some machine's entries are yet to be asked for.
    const edge = [...loaded.values()].flatMap(({ until }) => (until ? [until] : [])).toSorted(compare).at(-1);
    const items = [...loaded].flatMap(([machine, { entries }]) => entries.filter(({ cursor }) => !edge || compare(cursor, edge) >= 0).map((entry) => ({ machine, entry })));
    this.rows.show(items.toSorted((a, b) => compare(b.entry.cursor, a.entry.cursor)));
    const isSieved = this.search.value.trim() || this.failed.checked || this.until.value;
    const away = this.scope.machines.filter(({ isUp }) => !isUp).map(({ name }) => `${name} is left out while it can't be reached.`);
    const notes = [...loaded].flatMap(([{ name }, got]) => got.notes.map((note) => (name ? `On ${name}: ${note}.` : sentence(note))));
    showText(part(element, "notes"), [...(items.length > 0 ? [] : [isSieved ? "Nothing fits." : "Nothing yet."]), ...notes, ...away].join(" "));
    part(element, "earlier").hidden = !edge;
  }
}
