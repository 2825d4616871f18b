/** One session's terminal. It keeps the session's size until the person has it fit the window. */

import { byId, setText } from "./dom";
import { Emulator, RESET } from "./emulator";
import { type Joiner, RECONNECT_MS } from "./machine";
import type { Size, TerminalNews } from "./server";
import type { Session } from "./sessions";
import { ending, sentence } from "./words";

/** What a terminal sends by itself, after Escape: its answers to queries, and reports of the focus. */
const REPORT = /^(\[[?>]?[\d;]*(\$y|[cnRtIO])|[P\]])/;

const [ESCAPE, INTERRUPT] = ["\x1b", "\x03"];

export class Screen implements Joiner {
  /** Whether it has shown anything of its session. */
  hasPicture = false;

  private readonly emulator: Emulator;
  private size: Size;
  private fits = false;
  private state: "away" | "joined" | "parted" = "away";
  private retry = 0;
  private exitCode: number | null = null;
  /** Keys that have gone out, and aren't known to have arrived. */
  private underWay = 0;
  /** After keys were lost, the rest of their line could do anything. So no more are sent until the person has looked. */
  private isHeld = false;

  constructor(
    public session: Session,
    size: Size,
    readOnly: boolean,
  ) {
    this.size = size;
    this.emulator = new Emulator(byId("terminal"), () => (this.fits ? undefined : this.size), readOnly);
    const { terminal, closing } = this.emulator;
    terminal.onData((text) => this.type(text, new TextEncoder().encode(text)));
    terminal.onBinary((text) => this.type(text, Uint8Array.from(text, (byte) => byte.charCodeAt(0))));
    terminal.onResize(({ cols, rows }) => this.state === "joined" && session.machine.send({ resize: { cols, rows } }) && this.say(""));
    byId("fit").addEventListener("click", () => this.setFit(!this.fits), closing);
    byId("rejoin").addEventListener("click", () => (this.join(), this.focus()), closing);
    byId("resume").addEventListener("click", () => (this.hold(false), this.focus()), closing);
    // The terminal keeps the focus, and so a phone its keyboard.
    byId("keys").addEventListener("mousedown", (event) => event.preventDefault(), closing);
    byId("keys").addEventListener("click", ({ target }) => this.press((target as HTMLElement).dataset), closing);
    // A phone's keyboard has come up.
    addEventListener("resize", () => document.activeElement === terminal.textarea && byId("link").scrollIntoView({ block: "nearest" }), closing);
    byId("fit").hidden = byId("keys").hidden = readOnly;
    this.hold(false);
    this.setFit(false);
    this.join();
  }

  update(session: Session): void {
    const size = session.live?.size ?? this.size;
    const changed = size.cols !== this.size.cols || size.rows !== this.size.rows;
    [this.session, this.size] = [session, size];
    if (changed) this.emulator.arrange();
    if (session.live || this.state === "joined") return;
    clearTimeout(this.retry);
    this.part(ending(session.past?.exit_code ?? this.exitCode));
    byId("fit").hidden = byId("keys").hidden = true;
  }

  focus(): void {
    this.emulator.terminal.focus();
  }

  close(): void {
    clearTimeout(this.retry);
    this.session.machine.leave();
    this.emulator.close();
  }

  /** The server sends no more than it has been told is drawn, and the session repaints a tab that is behind. */
  output(bytes: Uint8Array): void {
    const { terminal, closing } = this.emulator;
    this.hasPicture = true;
    terminal.write(bytes, () => closing.signal.aborted || this.session.machine.send({ drawn: bytes.length }));
  }

  hear(news: TerminalNews): void {
    if (news === "typed") {
      this.underWay--;
    } else if (news === "joined") {
      this.emulator.terminal.write(RESET);
      this.say("");
    } else if (news === "lost") {
      this.lose();
    } else if (news === "detached") {
      this.part("Detached", true);
    } else if ("refused" in news) {
      this.part(sentence(news.refused), true);
    } else {
      this.exitCode = news.ended.exit_code ?? this.session.past?.exit_code ?? null;
      this.part(ending(this.exitCode));
    }
  }

  private join(): void {
    const [{ cols, rows }, { machine, id }] = [this.emulator.terminal, this.session];
    [this.state, this.underWay] = ["joined", 0];
    this.say("Connecting…");
    if (!machine.join(this, id, { cols, rows })) this.lose();
  }

  private lose(): void {
    if (this.state !== "joined") return;
    this.state = "away";
    if (this.underWay > 0) this.hold(true);
    this.say("Reconnecting…");
    this.retry = setTimeout(() => this.join(), RECONNECT_MS);
    this.update(this.session);
  }

  private part(why: string, canRejoin = false): void {
    this.state = "parted";
    this.hold(false);
    this.say(why, canRejoin);
  }

  private type(text: string, bytes: Uint8Array): void {
    const isKey = !(text.startsWith(ESCAPE) && REPORT.test(text.slice(1)));
    if (this.state === "parted" || (this.isHeld && isKey && text !== INTERRUPT)) return;
    const isSent = this.state === "joined" && this.session.machine.send(bytes);
    if (isSent) this.underWay++;
    if (isKey) this.hold(!isSent);
  }

  /** A key that phones lack: an arrow, by its final letter, or a control character, by its code. */
  private press({ arrow, code }: DOMStringMap): void {
    const { terminal } = this.emulator;
    if (arrow) terminal.input(`${ESCAPE}${terminal.modes.applicationCursorKeysMode ? "O" : "["}${arrow}`);
    if (code) terminal.input(String.fromCharCode(Number(code)));
  }

  private hold(isHeld: boolean): void {
    this.isHeld = isHeld;
    byId("held").hidden = !isHeld;
  }

  private setFit(fits: boolean): void {
    this.fits = fits;
    byId("fit").setAttribute("aria-pressed", String(fits));
    this.emulator.arrange();
  }

  private say(text: string, canRejoin = false): void {
    const { cols, rows } = this.emulator.terminal;
    setText(byId("link"), text || `${cols} × ${rows}`);
    byId("rejoin").hidden = !canRejoin;
  }
}
