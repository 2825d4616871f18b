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

/** A copy of the template `id`. */
export function stamp(id: string): HTMLElement {
  return document.importNode(byId<HTMLTemplateElement>(id).content.firstElementChild as HTMLElement, true);
}

export function part<T extends HTMLElement = HTMLElement>(whole: Element, className: string): T {
  return whole.querySelector(`.${className}`) as T;
}

/** Leaves text that is the same alone, so that it isn't announced again and stays selected. */
export function setText(element: Element, text: string): void {
  if (element.textContent !== text) element.textContent = text;
}

/** The same, and hides an element that has none. */
export function showText(element: HTMLElement, text: string): void {
  setText(element, text);
  element.hidden = !text;
}

export interface Row<T> {
  element: HTMLElement;
  update(item: T): void;
}

/** A list whose rows last as long as their keys do, and so keep their focus, their drafts and a click under way. */
export class Rows<T, R extends Row<T> = Row<T>> {
  rows = new Map<string, R>();

  constructor(
    private readonly list: HTMLElement,
    private readonly keyOf: (item: T) => string,
    private readonly create: (item: T) => R,
  ) {}

  show(items: T[]): void {
    const wanted = new Map(items.map((item) => [this.keyOf(item), item]));
    for (const [key, row] of this.rows) if (!wanted.has(key)) row.element.remove();
    const rows = new Map<string, R>();
    let next = this.list.firstElementChild;
    for (const [key, item] of wanted) {
      const row = this.rows.get(key) ?? this.create(item);
      row.update(item);
      if (row.element === next) next = next.nextElementSibling;
      else this.list.insertBefore(row.element, next);
      rows.set(key, row);
    }
    this.rows = rows;
  }
}

/** Shows `lines`, with a diff's colours. */
export function showLines(element: HTMLElement, lines: string[], isDiff: boolean): void {
  const classes: Record<string, string> = isDiff ? { "+": "added", "-": "removed", "@": "hunk" } : {};
  element.replaceChildren(...lines.map((line, at) => make("span", classes[line.charAt(0)], at > 0 ? `\n${line}` : line)));
}

/** Keeps what is written in `input` under `key` for as long as the tab is open, also over a reload. */
export function keepDraft(input: HTMLInputElement, key: () => string): void {
  input.addEventListener("input", () => (input.value ? sessionStorage.setItem(key(), input.value) : sessionStorage.removeItem(key())));
}

/** Runs `work` once the person has paused in writing in `input`. */
export function onPause(input: HTMLElement, work: () => void): void {
  let timer = 0;
  input.addEventListener("input", () => {
    clearTimeout(timer);
    timer = setTimeout(work, 200);
  });
}

/** Shows in `place` why `work` has failed, if it does. Says whether it went well. */
export async function attempt(place: HTMLElement, work: Promise<unknown>): Promise<boolean> {
  const problem = await work.then(
    () => "",
    (error: Error) => error.message,
  );
  showText(place, problem);
  return !problem;
}
