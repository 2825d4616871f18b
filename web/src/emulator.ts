/** xterm.js, as both a session's terminal and the player have it. */

import { type ITheme, type IUnicodeVersionProvider, Terminal } from "@xterm/xterm";
import type { Size } from "./server";

const [LARGEST_FONT, SMALLEST_FONT, SCROLL_BAR] = [14, 10, 14];

/** A row clips what its letters have below that, as some fonts do with the underscore. */
const LINE_HEIGHT = 1.2;

/** Cancels any unfinished sequence, and resets. It is in the stream, and so comes after what is yet to be drawn. */
export const RESET = "\x18\x1bc";

const dark = matchMedia("(prefers-color-scheme: dark)");

/** The session's emulator's widths: each code point at which the width changes, and the width from there on. */
const WIDTHS = JSON.parse(document.body.dataset.widths ?? "") as [number, 0 | 1 | 2][];

function wcwidth(point: number): 0 | 1 | 2 {
  if (point >= 0x20 && point < 0x7f) return 1;
  let [low, high] = [0, WIDTHS.length];
  while (high - low > 1) {
    const middle = (low + high) >> 1;
    if ((WIDTHS[middle]?.[0] ?? 0) <= point) low = middle;
    else high = middle;
  }
  return WIDTHS[low]?.[1] ?? 1;
}

/** xterm.js takes a character's width in bits 1 and 2, and in bit 0 whether it joins the one before. */
const unicode: IUnicodeVersionProvider = {
  version: "pairtty",
  wcwidth,
  charProperties(point, before) {
    const width = wcwidth(point);
    return width === 0 && before & 6 ? (before & 6) | 1 : width << 1;
  },
};

function theme(): ITheme {
  return dark.matches
    ? { background: "#161b22", foreground: "#e3e8ef", cursor: "#79a8ff", selectionBackground: "#2d4a78" }
    : { background: "#ffffff", foreground: "#1b2028", cursor: "#245fd6", selectionBackground: "#c9dbfd" };
}

export class Emulator {
  readonly terminal: Terminal;
  readonly closing = new AbortController();
  private readonly watcher = new ResizeObserver(() => this.arrange());

  /** `size` gives the size that it is to have, or nothing if it is to fill `frame`. */
  constructor(
    private readonly frame: HTMLElement,
    private readonly size: () => Size | undefined,
    disableStdin: boolean,
  ) {
    const terminal = new Terminal({
      ...size(),
      theme: theme(),
      fontFamily: getComputedStyle(document.body).getPropertyValue("--mono"),
      lineHeight: LINE_HEIGHT,
      scrollback: 5000,
      minimumContrastRatio: 4.5,
      disableStdin,
      allowProposedApi: true,
      linkHandler: { activate: () => {} },
    });
    this.terminal = terminal;
    terminal.unicode.register(unicode);
    terminal.unicode.activeVersion = unicode.version;
    terminal.open(frame);
    terminal.attachCustomKeyEventHandler((event) => this.isForProgram(event));
    terminal.onCursorMove(() => this.revealCursor());
    dark.addEventListener("change", () => (terminal.options.theme = theme()), this.closing);
    this.followSwipes();
    this.watcher.observe(frame);
  }

  close(): void {
    this.closing.abort();
    this.watcher.disconnect();
    this.terminal.dispose();
  }

  /** Sets the size by the window, or else the letters by the size. */
  arrange(): void {
    const { terminal, frame } = this;
    const [{ width, height }, given] = [frame.getBoundingClientRect(), this.size()];
    if (given) terminal.resize(given.cols, given.rows);
    if (!width) return;
    terminal.options.fontSize = LARGEST_FONT;
    const cell = this.cell();
    const [cols, rows] = [Math.floor((width - SCROLL_BAR) / cell.width), Math.floor(height / cell.height)];
    if (!(cols >= 2 && rows >= 2 && Number.isFinite(cols * rows))) return;
    if (!given) terminal.resize(cols, rows);
    terminal.options.fontSize = Math.max(SMALLEST_FONT, Math.floor(LARGEST_FONT * Math.min(1, cols / terminal.cols, rows / terminal.rows)));
    this.revealCursor();
  }

  private cell(): { width: number; height: number } {
    const { width = 0, height = 0 } = this.frame.querySelector(".xterm-screen")?.getBoundingClientRect() ?? {};
    return { width: width / this.terminal.cols, height: height / this.terminal.rows };
  }

  /** Where the terminal is taller than its frame, has that show the cursor's row and as much above it as fits. */
  private revealCursor(): void {
    const { frame, terminal } = this;
    const { cursorY, viewportY, baseY } = terminal.buffer.active;
    if (viewportY === baseY) frame.scrollTop = Math.ceil((cursorY + 1) * this.cell().height) - frame.clientHeight;
  }

  private isForProgram(event: KeyboardEvent): boolean {
    const shifted = event.ctrlKey && event.shiftKey ? event.code : "";
    if (shifted === "KeyC") {
      // The browser would open its inspector.
      event.preventDefault();
      if (event.type === "keydown" && this.terminal.hasSelection()) void navigator.clipboard.writeText(this.terminal.getSelection());
    }
    const leaves = event.key === "F6" || (event.key === "Tab" && this.terminal.options.disableStdin);
    return !leaves && shifted !== "KeyC" && shifted !== "KeyV";
  }

  /** xterm.js 6 scrolls only for a wheel. A swipe goes through the frame's overflow and the scrollback as through one. */
  private followSwipes(): void {
    const { frame, terminal } = this;
    let [last, owed] = [0, 0];
    const moved = ({ pointerType, clientY }: PointerEvent): void => {
      if (pointerType !== "touch") return;
      const [{ viewportY, baseY }, top, { height }] = [terminal.buffer.active, frame.scrollTop, this.cell()];
      [owed, last] = [owed + last - clientY, clientY];
      if (owed < 0 || viewportY === baseY) frame.scrollTop += owed;
      owed -= frame.scrollTop - top;
      terminal.scrollLines(Math.trunc(owed / height));
      owed %= height;
    };
    frame.addEventListener("pointerdown", ({ clientY }) => ([last, owed] = [clientY, 0]), this.closing);
    frame.addEventListener("pointermove", moved, this.closing);
  }
}
