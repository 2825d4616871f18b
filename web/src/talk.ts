/** The messages between the person and the agents of the open session. */

import { attempt, byId, keepDraft, make, type Row, Rows, setText, showText } from "./dom";
import type { Message } from "./server";
import { addressOf, type Session } from "./sessions";
import { moment } from "./words";

const [list, box] = [byId("messages"), byId<HTMLInputElement>("message")];
let session: Session | undefined;
let isSending = false;

const draftKey = (): string => `message ${session?.id}`;
const readKey = ({ id }: Session): string => `read ${id}`;

function receipt({ read_by, is_streamed }: Message): string {
  if (read_by.length > 0) return `read by ${read_by.join(", ")}`;
  return is_streamed ? "announced to an agent, not read yet" : "no agent has had it yet";
}

/** Who wrote it is told by its place and its colour too, which no text can forge. */
function row(message: Message): Row<Message> {
  const about = make("span", "about");
  const update = (latest: Message): void => {
    setText(about, [latest.agent === null ? "You" : `${latest.agent} says`, moment(latest.time), latest.agent === null && receipt(latest)].filter(Boolean).join(" · "));
  };
  return { element: make("li", message.agent === null ? "yours" : "agents", make("p", "", message.lines.join("\n") || "Look at that."), about), update };
}

const rows = new Rows<Message>(list, ({ id }) => `${session?.id} ${id}`, row);

/** What an agent has said last in `one`, unless this tab has shown that or the person has written since. */
export function unread(one: Session): Message | undefined {
  const last = one.live?.messages.at(-1);
  return last?.agent && last.id > Number(sessionStorage.getItem(readKey(one))) ? last : undefined;
}

export function markRead(one: Session): void {
  const last = unread(one);
  if (last) sessionStorage.setItem(readKey(one), String(last.id));
}

export function showTalk(latest: Session, readOnly: boolean): void {
  const [isOther, last] = [!session || addressOf(session) !== addressOf(latest), list.lastElementChild];
  session = latest;
  if (isOther) {
    box.value = sessionStorage.getItem(draftKey()) ?? "";
    showText(byId("talk-problem"), "");
  }
  if (latest.live || isOther) rows.show(latest.live?.messages ?? []);
  if (latest.live?.info.mode !== "private") byId("talk-waits").hidden = true;
  byId("say").hidden = readOnly;
  if (list.lastElementChild !== last) scrollToLatest();
  if (list.parentElement?.offsetParent && document.hasFocus()) markRead(latest);
}

export function scrollToLatest(): void {
  list.scrollTop = list.scrollHeight;
}

keepDraft(box, draftKey);
byId("say").addEventListener("submit", async (event) => {
  event.preventDefault();
  if (!session || isSending) return;
  const [key, text] = [draftKey(), box.value];
  isSending = true;
  const sent = session.machine.call("say", { session: session.id, text }).then((isOut) => (byId("talk-waits").hidden = isOut));
  const isSent = await attempt(byId("talk-problem"), sent);
  isSending = false;
  if (!isSent) return;
  sessionStorage.removeItem(key);
  if (key === draftKey() && box.value.startsWith(text)) box.value = box.value.slice(text.length);
});
