/** F6 goes from one part of the page to the next, and Shift-F6 back. Tab can't, since a terminal needs it. */

/** A part is marked by `data-part`, which may select what within it gets the focus. */
export function cycleWithF6(): void {
  const pressed = (event: KeyboardEvent): void => {
    if (event.key !== "F6" || event.ctrlKey || event.altKey || event.metaKey) return;
    event.preventDefault();
    const parts = [...document.querySelectorAll<HTMLElement>("[data-part]")].filter((one) => one.offsetParent !== null);
    const from = parts.findIndex((one) => one.contains(document.activeElement));
    const next = parts.at(event.shiftKey ? Math.max(from, 0) - 1 : (from + 1) % parts.length);
    (next?.dataset.part ? next.querySelector<HTMLElement>(next.dataset.part) : next)?.focus();
  };
  addEventListener("keydown", pressed, { capture: true });
}
