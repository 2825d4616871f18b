/** A session's text, a page at a time. It is as agents get it, so masked. */

import { attempt, byId, setText } from "./dom";
import type { Lines, Resume } from "./server";
import { addressOf, type Session } from "./sessions";

const PAGE_LINES = 500;

const text = byId("transcript-text");
let session: Session | undefined;
let page: Lines | undefined;
/** Whether it stays at the end. */
let follows = true;
let turns = 0;

/** Without `from`, the last page. */
function turnTo(from?: Resume, count = PAGE_LINES, toEnd = !from): void {
  if (!session) return;
  const turn = ++turns;
  follows = !from;
  const show = (lines: Lines): void => {
    if (turn !== turns) return;
    page = lines;
    setText(text, lines.text);
    setText(byId("transcript-lines"), lines.total ? `Lines ${lines.first}–${lines.last} of ${lines.total}` : "No output");
    byId<HTMLButtonElement>("earlier-lines").disabled = lines.first <= 1;
    byId<HTMLButtonElement>("later-lines").disabled = lines.next === null;
    text.scrollTop = toEnd ? text.scrollHeight : 0;
  };
  void attempt(byId("transcript-problem"), session.machine.call("lines", { session: session.id, from, count }).then(show));
}

export function showTranscriptFrom(line: number): void {
  turnTo({ line, byte: 0 });
}

/** It is told of each change while it is in view, and `isNew` when it has just come into view. */
export function showTranscript(latest: Session, isNew: boolean): void {
  const mark = ({ live, past }: Session): string => JSON.stringify([live?.info, past]);
  const isOther = !session || addressOf(session) !== addressOf(latest);
  const isReading = text.scrollTop + text.clientHeight < text.scrollHeight - 2 || !getSelection()?.isCollapsed;
  const hasMore = session && mark(session) !== mark(latest) && follows && !isReading;
  session = latest;
  if (isOther) setText(text, "");
  if (isOther || isNew || hasMore) turnTo();
}

byId("earlier-lines").addEventListener("click", () => {
  const line = Math.max(1, (page?.first ?? 1) - PAGE_LINES);
  turnTo({ line, byte: 0 }, (page?.first ?? 1) - line, true);
});
byId("later-lines").addEventListener("click", () => turnTo(page?.next ?? undefined));
byId("last-lines").addEventListener("click", () => turnTo());
