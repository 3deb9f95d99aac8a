// Lighting up the selection, its neighbours, a followed path and the matches of a search.
import { svg } from "../dom";
import { counted, grouped } from "../format";
import type { Item } from "../model/items";
import type { Matches } from "../search/matches";
import type { Arrow, Box } from "./diagram";
import { farEnds } from "./picture";
import type { Picture } from "./picture";
import { plainText } from "./words";

export interface Lights {
  selected?: Item;
  matches?: Matches;
  /** The way along which a value was followed. */
  path: Set<Arrow>;
}

export function highlight(picture: Picture, { selected, matches, path }: Lights): void {
  const { boxes, arrows, element: whole } = picture.drawing;
  const near = (["producers", "consumers"] as const).map((direction) => {
    const lit = new Set(selected && !path.size ? picture.arrowsAt(selected, direction) : []);
    return { lit, ends: new Set([...lit].flatMap((arrow) => farEnds(arrow, direction))) };
  });
  const followed = new Set<Box>(
    [...path].flatMap(({ source, target }) => [source.node, source.boxes[0], target.node]),
  );
  const chosen = new Set(picture.boxesOf(selected));
  for (const count of whole.querySelectorAll(".count")) count.remove();
  for (const [box, element] of boxes) {
    const { item, face } = box;
    const isNode = face.role === "node";
    const hidden = item && isNode && matches ? matchesIn(item, matches) : 0;
    const isMatch = Boolean(item && matches?.is(item));
    const isSelected = chosen.has(box);
    setClasses(element, {
      selected: isSelected,
      feeds: near[0].ends.has(box),
      fed: near[1].ends.has(box),
      followed: followed.has(box) && !box.inside,
      match: isMatch || hidden > 0,
      faded: isNode && Boolean(matches?.total) && !isMatch && !hidden && !selected,
    });
    if (item) {
      const matched = hidden
        ? `${counted(hidden, "match", "matches")} inside`
        : isMatch && "a match";
      element.ariaSelected = `${isSelected}`;
      element.ariaLabel = [item.phase, plainText(box.words), matched].filter(Boolean).join(", ");
    }
    if (hidden)
      element.append(" ", countBadge(grouped(hidden), picture.layout.rects.get(box)!.width));
  }
  for (const [arrow, element] of arrows) {
    const [feeds, fed] = near.map(({ lit }) => lit.has(arrow));
    setClasses(element, { feeds, fed, followed: path.has(arrow) });
  }
}

function matchesIn(item: Item, matches: Matches): number {
  if (!item.isJoined) return matches.inside(item);
  return item.children.reduce((sum, each) => sum + matches.inside(each) + +matches.is(each), 0);
}

function setClasses(element: Element, classes: Record<string, boolean>) {
  for (const [name, isSet] of Object.entries(classes)) element.classList.toggle(name, isSet);
}

function countBadge(text: string, right: number): SVGGElement {
  const width = 8 + 5.2 * text.length;
  return svg(
    "g",
    { class: "count", transform: `translate(${right - 4} 0)` },
    svg("rect", { x: -width / 2, y: -6.5, width, height: 13, rx: 6.5, fill: "#facc15" }),
    svg(
      "text",
      { y: 3, fill: "#0f172a", "font-size": 9, "font-weight": "bold", "text-anchor": "middle" },
      text,
    ),
  );
}
