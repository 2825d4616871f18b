/** The browser's notifications. They name a session, and have none of its text, since a locked screen may show them. */

import { byId, showText } from "./dom";

export interface Alert {
  key: string;
  text: string;
  /** What a click on it opens. */
  address: string;
}

const button = byId("notify");
const isKnown = "Notification" in globalThis;

/** Each alert that stands, with its notification if it has one. */
const standing = new Map<string, Notification | undefined>();

/** None where the browser has none for a page, as on most phones. */
function raise(text: string, address: string): Notification | undefined {
  try {
    const notification = new Notification(text, { tag: address, icon: "icon.svg" });
    notification.addEventListener("click", () => (focus(), location.assign(address)));
    return notification;
  } catch {
    return undefined;
  }
}

/** Raises each new one unless the person is at the page, and takes down those that are over. */
export function notify(alerts: Alert[]): void {
  for (const [key, notification] of standing) {
    if (alerts.some((alert) => alert.key === key)) continue;
    notification?.close();
    standing.delete(key);
  }
  const isWanted = isKnown && Notification.permission === "granted" && !document.hasFocus();
  for (const { key, text, address } of alerts) if (!standing.has(key)) standing.set(key, isWanted ? raise(text, address) : undefined);
}

button.hidden = !isKnown || Notification.permission !== "default";
button.addEventListener("click", async () => {
  const works = (await Notification.requestPermission()) === "granted" && raise("pairtty will tell you here when you are needed", location.hash || "#");
  showText(byId("notify-problem"), works ? "" : "This browser shows no notifications for the page. The tab's title still says who needs you.");
  button.hidden = Notification.permission !== "default";
});
