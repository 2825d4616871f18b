/** The line to one machine. Its address is relative, and so has the token in it. */

import type { Calls, News, TerminalNews } from "./server";
import { sentence } from "./words";

export const RECONNECT_MS = 1000;
const LONGEST_PAUSE_MS = 30_000;

interface Message {
  news?: News;
  answer?: { id: number; result?: unknown; error?: { code: string; message: string } };
  turn?: number;
  terminal?: TerminalNews;
  failed?: { message: string; may_pass: boolean };
}

/** What has joined one of its sessions. */
export interface Joiner {
  output(bytes: Uint8Array): void;
  hear(news: TerminalNews): void;
}

export class Machine {
  /** The last that it has said. That stays while it is out of reach. */
  news: News | undefined;
  isUp = false;
  /** Why it is out of reach. */
  problem = "";

  private socket: WebSocket | undefined;
  private pause = RECONNECT_MS;
  private retry = 0;
  private chosen = "";
  private lastId = 0;
  private readonly calls = new Map<number, { resolve(result: unknown): void; reject(error: Error): void }>();
  private joiner: Joiner | undefined;
  private turns = { asked: 0, heard: 0 };

  /** This one's `name` is empty. */
  constructor(
    readonly name: string,
    private readonly changed: () => void,
  ) {
    this.connect();
  }

  connect(): void {
    if (this.socket) return;
    clearTimeout(this.retry);
    const path = this.name ? `line/${encodeURIComponent(this.name)}` : "line";
    const socket = new WebSocket(new URL(path, location.href).href.replace(/^http/, "ws"));
    let failure: Message["failed"];
    socket.binaryType = "arraybuffer";
    socket.addEventListener("message", ({ data }: MessageEvent<ArrayBuffer | string>) => {
      if (typeof data !== "string") return this.inTurn()?.output(new Uint8Array(data));
      const message = JSON.parse(data) as Message;
      failure = message.failed;
      this.receive(message);
    });
    socket.addEventListener("close", () => this.lose(failure));
    this.socket = socket;
  }

  /** Says whether it went out. */
  send(message: object | string): boolean {
    const isOpen = this.isUp && this.socket?.readyState === WebSocket.OPEN;
    if (isOpen) this.socket?.send(message instanceof Uint8Array ? (message as Uint8Array<ArrayBuffer>) : JSON.stringify(message));
    return isOpen;
  }

  /** The news then has more about the session `id`. */
  choose(id: string): void {
    if (id !== this.chosen) this.send({ choose: id });
    this.chosen = id;
  }

  join(joiner: Joiner, session: string, size: object): boolean {
    this.joiner = joiner;
    return this.send({ join: { session, size, turn: ++this.turns.asked } });
  }

  leave(): void {
    this.joiner = undefined;
    this.send("leave");
  }

  /** The `cause` of a refusal is its code. */
  call<K extends keyof Calls>(name: K, details: Calls[K][0]): Promise<Calls[K][1]> {
    return new Promise((resolve, reject) => {
      const id = ++this.lastId;
      if (this.send({ call: { id, ask: { [name]: details } } })) this.calls.set(id, { resolve, reject });
      else reject(new Error(`${this.label} can't be reached, so nothing was sent. Try again once it is back.`));
    });
  }

  private get label(): string {
    return this.name || "pairtty web";
  }

  private inTurn(): Joiner | undefined {
    return this.turns.heard === this.turns.asked ? this.joiner : undefined;
  }

  private receive({ news, answer, turn, terminal }: Message): void {
    if (turn) this.turns.heard = turn;
    if (terminal) this.inTurn()?.hear(terminal);
    if (answer) {
      const call = this.calls.get(answer.id);
      this.calls.delete(answer.id);
      if (answer.error) call?.reject(new Error(sentence(answer.error.message), { cause: answer.error.code }));
      else call?.resolve(answer.result);
    }
    if (!news) return;
    // One that is slow to answer after a reconnection hasn't ended.
    const kept = this.news?.sessions.filter(({ info }) => news.silent.includes(info.name)) ?? [];
    news.sessions.push(...kept.map((live) => ({ ...live, info: { ...live.info, state: "unreachable" } })));
    const wasUp = this.isUp;
    [this.news, this.isUp, this.problem, this.pause] = [news, true, "", RECONNECT_MS];
    if (!wasUp) this.send({ choose: this.chosen });
    this.changed();
  }

  private lose(failure: Message["failed"]): void {
    [this.socket, this.isUp] = [undefined, false];
    this.problem = failure ? `${failure.message}.` : `The connection to ${this.label} is lost, and is being tried again.`;
    for (const call of this.calls.values()) call.reject(new Error(`The connection to ${this.label} was lost, so whether that was done is unknown.`));
    this.calls.clear();
    this.joiner?.hear("lost");
    if (failure?.may_pass !== false) this.retry = setTimeout(() => this.connect(), this.pause);
    // Each try at another machine is a login.
    if (this.name) this.pause = Math.min(2 * this.pause, LONGEST_PAUSE_MS);
    this.changed();
  }
}
