/** The page is only ever given text, never markup. */

export function byId<T extends HTMLElement = HTMLElement>(id: string): T {
  return document.getElementById(id) as T;
}

export function make<K extends keyof HTMLElementTagNameMap>(tag: K, className = "", ...children: (Node | string)[]): HTMLElementTagNameMap[K] {
  const element = document.createElement(tag);
  element.className = className;
  element.append(...children);
  return element;
}

/** Leaves text that is the same alone, so that it isn't announced again and stays selected. */
export function setText(element: Element, text: string): void {
  if (element.textContent !== text) element.textContent = text;
}

/** Makes `list` hold `items`, and keeps the focus on the one with the same `data-key`. */
export function refill(list: HTMLElement, items: HTMLElement[]): void {
  if (items.length === list.children.length && items.every((item, at) => item.isEqualNode(list.children[at] ?? null))) return;
  const focused = list.contains(document.activeElement) ? (document.activeElement as HTMLElement).dataset.key : undefined;
  // Only what has changed is replaced, so that a click under way still lands.
  items.forEach((item, at) => {
    const old = list.children[at];
    const [inner, oldInner] = [item.firstElementChild as HTMLElement, old?.firstElementChild as HTMLElement | undefined];
    if (!old) list.append(item);
    else if (oldInner?.dataset.key !== inner.dataset.key) old.replaceWith(item);
    else if (oldInner && !oldInner.isEqualNode(inner)) {
      for (const { name, value } of inner.attributes) oldInner.setAttribute(name, value);
      oldInner.replaceChildren(...inner.childNodes);
    }
  });
  while (list.children.length > items.length) list.lastElementChild?.remove();
  [...list.querySelectorAll<HTMLElement>("[data-key]")].find((item) => item.dataset.key === focused)?.focus();
}

export function complain(problem: string): void {
  setText(byId("problem"), problem);
  byId("problem").hidden = !problem;
}

/** Shows why `work` has failed, if it does. */
export function attempt(work: Promise<unknown>): void {
  work.then(
    () => complain(""),
    (error: Error) => complain(error.message),
  );
}
