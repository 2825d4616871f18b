/** One session's terminal. It keeps the session's size until the person has it fit the window. */

import { type ITheme, Terminal } from "@xterm/xterm";
import { byId, setText } from "./dom";
import { RECONNECT_MS, type Session, socket } from "./server";

const [LARGEST_FONT, SMALLEST_FONT, SCROLL_BAR] = [14, 10, 14];
const dark = matchMedia("(prefers-color-scheme: dark)");

function theme(): ITheme {
  return dark.matches
    ? { background: "#161b22", foreground: "#e3e8ef", cursor: "#79a8ff", selectionBackground: "#2d4a78" }
    : { background: "#ffffff", foreground: "#1b2028", cursor: "#245fd6", selectionBackground: "#c9dbfd" };
}

type Message = { ended: { exit_code: number | null } } | { refused: string } | "detached";

export class Screen {
  private readonly frame = byId("terminal");
  private readonly terminal: Terminal;
  private readonly closing = new AbortController();
  private readonly watcher = new ResizeObserver(() => this.arrange());
  private line: WebSocket | undefined;
  private fits = false;

  constructor(
    private session: Session,
    readOnly: boolean,
  ) {
    this.terminal = new Terminal({
      ...session.size,
      theme: theme(),
      fontFamily: getComputedStyle(document.body).getPropertyValue("--mono"),
      scrollback: 5000,
      minimumContrastRatio: 4.5,
      disableStdin: readOnly,
      linkHandler: { activate: () => {} },
    });
    const { terminal, closing } = this;
    terminal.open(this.frame);
    terminal.onData((text) => this.send(new TextEncoder().encode(text)));
    terminal.onBinary((text) => this.send(Uint8Array.from(text, (byte) => byte.charCodeAt(0))));
    terminal.onResize(({ cols, rows }) => this.send(JSON.stringify({ resize: { cols, rows } })));
    terminal.attachCustomKeyEventHandler((event) => {
      if (event.key !== "F6") return !(event.ctrlKey && event.shiftKey && event.code === "KeyV");
      event.preventDefault();
      document.querySelector<HTMLElement>(event.shiftKey || readOnly ? "#sessions [aria-current=true]" : "#fit")?.focus();
      return false;
    });
    dark.addEventListener("change", () => (terminal.options.theme = theme()), closing);
    byId("fit").addEventListener("click", () => this.setFit(!this.fits), closing);
    byId("rejoin").addEventListener("click", () => this.connect(), closing);
    byId("fit").hidden = readOnly;
    this.watcher.observe(this.frame);
    this.setFit(false);
    this.connect();
  }

  get id(): string {
    return this.session.info.id;
  }

  update(session: Session): void {
    const changed = session.size.cols !== this.session.size.cols || session.size.rows !== this.session.size.rows;
    this.session = session;
    if (changed) this.arrange();
  }

  close(): void {
    this.closing.abort();
    this.watcher.disconnect();
    this.line?.close();
    this.terminal.dispose();
  }

  private setFit(fits: boolean): void {
    this.fits = fits;
    byId("fit").setAttribute("aria-pressed", String(fits));
    this.arrange();
  }

  private cell(): { width: number; height: number } {
    const { width = 0, height = 0 } = this.frame.querySelector(".xterm-screen")?.getBoundingClientRect() ?? {};
    return { width: width / this.terminal.cols, height: height / this.terminal.rows };
  }

  /** Sets the size by the window, or else the letters by the size. */
  private arrange(): void {
    const { terminal, frame } = this;
    const { width, height } = frame.getBoundingClientRect();
    terminal.options.fontSize = LARGEST_FONT;
    const cell = this.cell();
    const [cols, rows] = [Math.floor((width - SCROLL_BAR) / cell.width), Math.floor(height / cell.height)];
    if (!(cols >= 2 && rows >= 2 && Number.isFinite(cols * rows))) return;
    const size = this.fits ? { cols, rows } : this.session.size;
    terminal.resize(size.cols, size.rows);
    terminal.options.fontSize = Math.max(SMALLEST_FONT, Math.floor(LARGEST_FONT * Math.min(1, cols / size.cols, rows / size.rows)));
    if (this.line?.readyState === WebSocket.OPEN) this.say("");
  }

  private send(data: string | Uint8Array<ArrayBuffer>): void {
    if (this.line?.readyState === WebSocket.OPEN) this.line.send(data);
  }

  private say(text: string, canRejoin = false): void {
    setText(byId("link"), text || `${this.terminal.cols} × ${this.terminal.rows}`);
    byId("rejoin").hidden = !canRejoin;
  }

  private connect(): void {
    if (this.closing.signal.aborted) return;
    const { terminal, closing } = this;
    const line = socket(`sessions/${encodeURIComponent(this.id)}/terminal`);
    let parted = false;
    const opened = (): void => {
      // In the stream, so that it comes after what the last connection has left to be drawn.
      terminal.write("\x18\x1bc");
      this.send(JSON.stringify({ attach: { cols: terminal.cols, rows: terminal.rows } }));
      this.say("");
    };
    const received = ({ data }: MessageEvent<ArrayBuffer | string>): void => {
      if (typeof data !== "string") {
        // The server sends no more than it has been told is drawn, and the session repaints a tab that is behind.
        terminal.write(new Uint8Array(data), () => line.readyState === WebSocket.OPEN && line.send(String(data.byteLength)));
        return;
      }
      const message = JSON.parse(data) as Message;
      parted = true;
      line.close();
      if (message === "detached") this.say("Detached", true);
      else if ("refused" in message) this.say(message.refused, true);
      else this.say(message.ended.exit_code === null ? "Ended" : `Ended, with status ${message.ended.exit_code}`);
    };
    const closed = (): void => {
      if (parted) return;
      this.say("Reconnecting…");
      setTimeout(() => this.connect(), RECONNECT_MS);
    };
    line.addEventListener("open", opened, closing);
    line.addEventListener("message", received, closing);
    line.addEventListener("close", closed, closing);
    this.line = line;
  }
}
