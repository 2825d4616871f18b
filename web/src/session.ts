/** The session that is open: its heading, its mode, and its views. */

import { attempt, byId, setText, showText } from "./dom";
import { Player } from "./player";
import { Screen } from "./screen";
import { addressOf, doing, needsPerson, type Session, stateOf } from "./sessions";
import { scrollToLatest, showTalk } from "./talk";
import { type Go, type Item, Timeline } from "./timeline";
import { showTranscript, showTranscriptFrom } from "./transcript";

type View = "terminal" | "transcript" | "recording" | "timeline" | "talk";

/** Here the timeline and the messages are beside the other views. */
const wide = matchMedia("(min-width: 1100px)");

export class SessionView {
  private session: Session | undefined;
  private screen: Screen | undefined;
  private player: Player | undefined;
  private readonly timeline: Timeline;
  /** The one that the person has picked, and the one that is shown. */
  private picked: View | undefined;
  private view: View | undefined;

  constructor(go: Go) {
    this.timeline = new Timeline("timeline", false, go);
    wide.addEventListener("change", () => this.show(this.session));
    byId("views").addEventListener("click", ({ target }) => {
      const { view } = (target as HTMLElement).dataset;
      if (view) this.pick(view as View);
    });
    byId("modes").addEventListener("click", ({ target }) => {
      const [{ mode }, { session }] = [(target as HTMLElement).dataset, this];
      if (mode && session) void attempt(byId("mode-problem"), session.machine.call("mode", { session: session.id, mode }));
    });
  }

  show(session: Session | undefined): void {
    if (this.session && (!session || addressOf(session) !== addressOf(this.session))) this.close();
    this.session = session;
    byId("session").hidden = !session;
    if (!session) return;
    const { machine, id, live } = session;
    const readOnly = machine.news?.read_only ?? true;
    this.showHeading(session, readOnly);
    this.showView(session);
    if (live) this.screen ??= new Screen(session, live.size, readOnly);
    this.screen?.update(session);
    showTalk(session, readOnly);
    machine.choose(id);
    this.timeline.show([machine], id, JSON.stringify([machine.isUp, machine.news?.past.stamp, stateOf(session), live?.info.mode, session.past]));
  }

  /** Has the keys go to the terminal, if that is in view. */
  focus(): void {
    if (this.view === "terminal") this.screen?.focus();
    else byId("views").querySelector<HTMLElement>("[aria-pressed=true]")?.focus();
  }

  goTo({ entry }: Item, view: "transcript" | "recording"): void {
    this.pick(view);
    if (view === "transcript") showTranscriptFrom(Math.max(1, (entry.from_line ?? 1) - 1));
    else this.player?.playFrom(entry.cursor[0]);
  }

  reply(): void {
    this.pick("talk");
    byId("message").focus();
  }

  private pick(view: View): void {
    this.picked = view;
    this.show(this.session);
  }

  private close(): void {
    this.screen?.close();
    this.player?.close();
    this.session?.machine.choose("");
    this.screen = this.player = this.picked = this.view = undefined;
    showText(byId("mode-problem"), "");
  }

  private showHeading(session: Session, readOnly: boolean): void {
    const { name, command, live } = session;
    setText(byId("name"), name);
    setText(byId("state"), doing(session));
    byId("state").classList.toggle("calls", needsPerson(session));
    byId("state").classList.toggle("bad", stateOf(session) === "failed");
    setText(byId("command"), [command.join(" "), live?.info.title].filter(Boolean).join("  ·  "));
    Object.assign(byId("modes"), { hidden: !live, disabled: readOnly || Boolean(live?.refusal) });
    for (const button of byId("modes").querySelectorAll("button")) button.setAttribute("aria-pressed", String(button.dataset.mode === live?.info.mode));
  }

  /** A terminal keeps its last picture after its session has ended. */
  private showView(session: Session): void {
    const has: Record<View, boolean> = {
      terminal: Boolean(session.live ?? this.screen?.hasPicture),
      transcript: true,
      recording: Boolean(session.past?.is_recorded) || this.picked === "recording",
      timeline: !wide.matches,
      talk: !wide.matches && Boolean(session.live),
    };
    const beside: View[] = wide.matches ? (session.live ? ["timeline", "talk"] : ["timeline"]) : [];
    const [before, view] = [this.view, this.picked && has[this.picked] ? this.picked : has.terminal ? "terminal" : "transcript"];
    this.view = view;
    for (const button of byId("views").querySelectorAll("button")) {
      const own = button.dataset.view as View;
      button.hidden = !has[own];
      button.setAttribute("aria-pressed", String(own === view));
      byId(`${own}-view`).hidden = own !== view && !beside.includes(own);
    }
    if (view === "talk" && before !== view) scrollToLatest();
    if (view === "transcript") showTranscript(session, before !== view);
    if (view === "recording") this.player ??= new Player(session);
    else this.player?.setPlaying(false);
  }
}
