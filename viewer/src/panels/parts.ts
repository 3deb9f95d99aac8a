// Pieces that several panels use.
import { html } from "../dom";
import type { Child } from "../dom";
import { grouped } from "../format";
import type { Item } from "../model/items";

const AT_FIRST = 12;
const AT_A_TIME = 200;
const LONGEST_WAY = 4;

export function titled(title: string, ...children: Child[]): Child {
  return children.some(Boolean) && html("section", {}, html("h3", {}, title), ...children);
}

/** Long names and paths may break at their joints, rather than in the middle of a word. */
export function breakable(text: string): Child[] {
  return text
    .split(/(?<=[/(_])(?![_)])|(?<=[\w\])]{3})(?=\.[a-z_]{3}|\[')/i)
    .flatMap((piece, at) => (at ? [html("wbr"), piece] : piece));
}

/** Text in which a line that begins `- ` or `+ ` is source that a diff removed or added. */
export function prose(text: string): Child[] {
  return text.split("\n").map((line) => {
    const tag = line.startsWith("- ") ? "del" : line.startsWith("+ ") ? "ins" : "span";
    return html(tag, { class: "prose" }, ...breakable(line));
  });
}

export function small(text: string): Child {
  return text && html("small", {}, ...breakable(text));
}

/** A row with words on the left and on the right. */
export function row(left: Child[], right: Child, click?: () => unknown): HTMLElement {
  return html(
    click ? "button" : "div",
    { class: "row", click },
    html(
      "span",
      {},
      ...left.flatMap((part) => (typeof part === "string" ? breakable(part) : part)),
    ),
    right && html("span", {}, right),
  );
}

/** The first few, with a button for more. */
export function few<T>(
  entries: T[],
  show: (entry: T, at: number) => HTMLElement,
  stop = AT_FIRST,
  start = 0,
): HTMLElement[] {
  const rest = entries.length - stop;
  const click = () => {
    const added = few(entries, show, stop + AT_A_TIME, stop);
    more.replaceWith(...added);
    focusIn(added[0]);
  };
  const more = moreButton(rest, click);
  const shown = entries.slice(start, stop).map((entry, at) => show(entry, start + at));
  return rest > 0 ? [...shown, more] : shown;
}

export function moreButton(count: number, click: () => void): HTMLElement {
  return html("button", { class: "more", click }, `${grouped(count)} more…`);
}

/** For when the button that had the focus is gone. */
export function focusIn(element: HTMLElement): void {
  const target = element.querySelector("button") ?? element;
  if (target.tagName !== "BUTTON") target.tabIndex = -1;
  target.focus({ preventScroll: true });
}

/** The groups around an item that can be opened and closed, the outermost first. */
export function groupsAround(item: Item): Item[] {
  return item.ancestors.filter((above) => above.canToggle && above.card.key !== "function");
}

/** `loss_fn › … › Block_3 › Dense_0 · backward`. A long way keeps what tells layers apart. */
export function whereIs(item: Item): string {
  const named = groupsAround(item).filter(({ card }) => card.isPlace);
  const isKept = ({ parent }: Item, at: number) =>
    named.length <= LONGEST_WAY ||
    at === 0 ||
    at >= named.length - 2 ||
    parent?.card.kind === "repeat";
  const steps = named.map((step, at) => (isKept(step, at) ? nameAmongRepeats(step) : "…"));
  const way = steps.filter((step, at) => step !== "…" || steps[at - 1] !== "…");
  const phase = item.phase && item.phase !== "forward" ? item.phase : "";
  return [way.join(" › "), phase].filter(Boolean).join(" · ");
}

/** `block #3`, where its repeats have the same name. A derivative has its forward number. */
function nameAmongRepeats(item: Item): string {
  const { title } = item.card;
  const around = item.ancestors.findLast(
    ({ card }) => card.kind !== "repeat" && card.kind !== "part",
  );
  const siblings = (group: Item): Item[] =>
    group.children.flatMap((child) =>
      child.card.kind === "repeat" || child.card.kind === "part" ? siblings(child) : child,
    );
  const same = siblings(around!).filter(
    ({ card, phase }) => card.title === title && phase === item.phase,
  );
  if (item.phase === "backward") same.reverse();
  return same.length > 1 ? `${title} #${same.indexOf(item) + 1}` : title;
}

/** Unlike `scrollIntoView`, it never scrolls the notebook around the page. */
export function scrollTo(list: Element, element: Element | null | undefined): void {
  if (!element) return;
  const [outer, inner] = [list, element].map((each) => each.getBoundingClientRect());
  list.scrollTop += Math.min(0, inner.top - outer.top) + Math.max(0, inner.bottom - outer.bottom);
}
