/** Plays a session's recording. */

import { Cast } from "./cast";
import { attempt, byId, setText } from "./dom";
import { Emulator, RESET } from "./emulator";
import type { Size } from "./server";
import type { Session } from "./sessions";
import { elapsed, moment } from "./words";

const FRAME_MS = 40;

/** A longer silence is skipped. */
const LONGEST_PAUSE_S = 2;

const [slider, speed] = [byId<HTMLInputElement>("position"), byId<HTMLSelectElement>("speed")];

export class Player {
  private readonly cast: Cast;
  private readonly emulator: Emulator;
  private size: Size | undefined;
  /** The time that is drawn, in seconds. */
  private time = 0;
  private isPlaying = false;
  /** Where it is to go next. That is asked once the header is known. */
  private goal: (() => number) | undefined;
  private isBusy = false;

  constructor(session: Session) {
    this.cast = new Cast(session);
    this.emulator = new Emulator(byId("playback"), () => this.size ?? this.cast.size, true);
    const { closing } = this.emulator;
    slider.addEventListener("input", () => this.seek(slider.valueAsNumber), closing);
    byId("play").addEventListener("click", () => this.setPlaying(!this.isPlaying), closing);
    this.setPlaying(false);
    this.seek(0);
  }

  /** Plays from a time of day, in ms since 1970. */
  playFrom(time: number): void {
    this.goal = () => (time - this.cast.start) / 1000;
    this.setPlaying(true);
  }

  setPlaying(isPlaying: boolean): void {
    if (isPlaying && !this.goal && this.time >= this.cast.duration) this.seek(0);
    this.isPlaying = isPlaying;
    setText(byId("play"), isPlaying ? "Pause" : "Play");
    if (isPlaying) this.wake();
  }

  close(): void {
    this.emulator.close();
  }

  private get isOpen(): boolean {
    return !this.emulator.closing.signal.aborted;
  }

  private seek(time: number): void {
    this.goal = () => time;
    this.wake();
  }

  private async wake(): Promise<void> {
    if (this.isBusy) return;
    this.isBusy = true;
    if (!(await attempt(byId("player-problem"), this.run()))) this.setPlaying(false);
    this.isBusy = false;
  }

  private async run(): Promise<void> {
    if (!this.size) await this.rewind();
    while (this.isOpen && (this.goal || this.isPlaying)) {
      const goal = this.goal?.();
      this.goal = undefined;
      if (goal !== undefined && goal < this.time) await this.rewind();
      const next = await this.drawUpTo(goal ?? (await this.nextFrame()));
      if (!this.isOpen) return;
      if (next === undefined && goal === undefined && !this.goal) this.setPlaying(false);
      if (!this.goal) this.showTime();
    }
  }

  private async nextFrame(): Promise<number> {
    const start = performance.now();
    await new Promise((resolve) => setTimeout(resolve, FRAME_MS));
    if (!this.isPlaying) return this.time;
    const from = Math.max(this.time, (this.cast.peek()?.[0] ?? 0) - LONGEST_PAUSE_S);
    return from + (Number(speed.value) * (performance.now() - start)) / 1000;
  }

  private async rewind(): Promise<void> {
    this.cast.rewind();
    await this.cast.load();
    await this.write(RESET);
    this.time = 0;
    this.resize(this.cast.size);
  }

  /** Gives the time of the first event that it hasn't drawn, if there is one. */
  private async drawUpTo(time: number): Promise<number | undefined> {
    const { cast } = this;
    let output = "";
    const flush = (): Promise<void> => this.write(output).then(() => void (output = ""));
    while (this.isOpen) {
      const event = cast.peek();
      if (!event) {
        await flush();
        if (await cast.load()) continue;
      }
      if (!event || event[0] > time) break;
      const [at, kind, text] = event;
      cast.skip();
      this.time = at;
      if (kind === "o") output += text;
      if (kind !== "r") continue;
      await flush();
      const [cols = 80, rows = 24] = text.split("x").map(Number);
      this.resize({ cols, rows });
    }
    await flush();
    this.time = Math.max(0, Math.min(time, cast.duration));
    return cast.peek()?.[0];
  }

  private write(text: string): Promise<void> {
    return new Promise((resolve) => (text && this.isOpen ? this.emulator.terminal.write(text, resolve) : resolve()));
  }

  private resize(size: Size): void {
    this.size = size;
    if (this.isOpen) this.emulator.arrange();
  }

  private showTime(): void {
    const [{ duration, start }, { time }] = [this.cast, this];
    const text = `${elapsed(time)} / ${elapsed(duration)}`;
    // Rounded up, so that the slider's end has the last event.
    Object.assign(slider, { max: Math.ceil(duration * 10) / 10, value: time });
    slider.setAttribute("aria-valuetext", text);
    setText(byId("clock"), `${text} · ${moment(start + time * 1000)}`);
  }
}
