// Elements are only ever built from text nodes and attributes, so the user's text stays text.
export type Child = Node | string | false | undefined;
type Attributes = Record<string, string | number | false | undefined | ((event: never) => void)>;

function filled<E extends Element>(element: E, attributes: Attributes, children: Child[]): E {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") element.addEventListener(name, value as EventListener);
    else if (value !== false && value !== undefined) element.setAttribute(name, `${value}`);
  }
  fill(element, ...children);
  return element;
}

/** A function among the attributes listens to the event of its name. */
export function html<Tag extends keyof HTMLElementTagNameMap>(
  tag: Tag,
  attributes: Attributes = {},
  ...children: Child[]
) {
  return filled(document.createElement(tag), attributes, children);
}

export function svg<Tag extends keyof SVGElementTagNameMap>(
  tag: Tag,
  attributes: Attributes = {},
  ...children: Child[]
) {
  return filled(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

export function fill(element: Element, ...children: Child[]): void {
  element.replaceChildren(...children.filter((child): child is Node | string => Boolean(child)));
}

export function byId<E extends Element = HTMLElement>(id: string): E {
  return document.querySelector<E>(`#${id}`)!;
}

/** Says what is going on, or what went wrong; nothing clears it. */
export function announce(message = ""): void {
  byId("status").textContent = message;
}

const SAID_MS = 4000;
let saying = 0;

/** Answers a key or a click, for a few seconds. */
export function say(message: string): void {
  byId("answer").textContent = message;
  clearTimeout(saying);
  saying = setTimeout(() => (byId("answer").textContent = ""), SAID_MS);
}

/** Makes a list one stop for Tab, in which the arrow keys move between its buttons. */
export function roving<E extends HTMLElement>(list: E, keys = ["ArrowUp", "ArrowDown"]): E {
  const members = () => [...list.querySelectorAll<HTMLElement>("[data-member]")];
  const settle = (chosen: Element | undefined) => {
    for (const member of members()) member.tabIndex = member === chosen ? 0 : -1;
  };
  settle(list.querySelector("[data-member].current") ?? members()[0]);
  list.addEventListener("focusin", ({ target }) => {
    if ((target as Element).hasAttribute("data-member")) settle(target as Element);
  });
  list.addEventListener("keydown", (event) => {
    const all = members();
    const at = all.indexOf(event.target as HTMLElement);
    const to = { [keys[0]]: at - 1, [keys[1]]: at + 1, Home: 0, End: all.length - 1 }[event.key];
    if (at < 0 || to === undefined) return;
    event.preventDefault();
    all[to]?.focus();
  });
  return list;
}
