/** Reads an asciicast v2 from its machine, a piece at a time, so that one of any size can be played. */

import type { Piece, Size } from "./server";
import type { Session } from "./sessions";

/** The time in seconds, the kind, and the text. */
export type CastEvent = [number, string, string];

interface Header {
  width: number;
  height: number;
  timestamp: number;
  timestamp_ms?: number;
}

/** How many of the first pieces are kept for when the player goes back. */
const KEPT_PIECES = 32;

export class Cast {
  size: Size = { cols: 80, rows: 24 };
  /** When it starts, in ms since 1970, and how many seconds it has. */
  start = 0;
  duration = 0;

  private readonly kept = new Map<number, Piece>();
  private events: CastEvent[] = [];
  private at = 0;
  private offset = 0;

  constructor(private readonly session: Session) {}

  rewind(): void {
    [this.events, this.at, this.offset] = [[], 0, 0];
  }

  /** The next event, if it has been loaded. */
  peek(): CastEvent | undefined {
    return this.events[this.at];
  }

  skip(): void {
    this.at++;
  }

  /** Loads the next piece, and says whether there was one. */
  async load(): Promise<boolean> {
    const [{ machine, id }, start] = [this.session, this.offset];
    const piece = this.kept.get(start) ?? (await machine.call("recording", { session: id, start }));
    if (piece.text && this.kept.size < KEPT_PIECES) this.kept.set(start, piece);
    const lines = piece.text.split("\n").filter(Boolean);
    if (start === 0 && lines.length > 0) {
      const { width, height, timestamp, timestamp_ms } = JSON.parse(lines.shift() ?? "") as Header;
      [this.size, this.start] = [{ cols: width, rows: height }, timestamp_ms ?? timestamp * 1000];
    }
    [this.events, this.at, this.offset] = [lines.map((line) => JSON.parse(line) as CastEvent), 0, piece.next];
    this.duration = Math.max(this.duration, piece.duration);
    return piece.text !== "";
  }
}
