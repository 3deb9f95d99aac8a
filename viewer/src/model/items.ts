// Items: cards at one call site. A view is the set of the ids of the open ones.
import { NONE } from "./data";
import type { Start } from "./data";
import type { Card, Scene } from "./scene";

/** One call of a body. */
export interface Site {
  body: number;
  prefix: string;
  /** The region that it is; none around the roots. */
  region: Item | null;
}

export class Item {
  readonly id: string;
  readonly phase: string;
  /** Where its children are. */
  readonly inner: Site;
  private made?: Item[];

  constructor(
    readonly scene: Scene,
    readonly card: Card,
    public parent: Item | null,
    readonly site: Site,
  ) {
    this.id = site.prefix + card.key;
    this.phase = card.phase || (parent?.phase ?? "");
    const prefix = card.index === NONE ? "" : `${this.id}_`;
    this.inner = card.isRegion ? { body: card.body, prefix, region: this } : site;
  }

  /** The item above the roots. A node that joins several items is put between them and theirs. */
  static top(scene: Scene, joined: Start["joined"]): Item {
    const top = new Item(scene, scene.top, null, {
      body: scene.root + 1,
      prefix: "",
      region: null,
    });
    for (const [position, routes] of joined) {
      const [node, members] = [top.children[position], routes.map((route) => top.along(route))];
      node.parent = members[0].ancestors.findLast((above) => members.every((m) => above.holds(m)))!;
      node.made = members;
      for (const member of members) member.parent = node;
    }
    return top;
  }

  get isJoined(): boolean {
    return this.card.kind === "joined";
  }

  get children(): Item[] {
    const { scene } = this;
    return (this.made ??= scene
      .children(this.card)
      .map((card) => new Item(scene, card, this, this.inner)));
  }

  get canToggle(): boolean {
    return this.isJoined || (this.card.children > 0 && !this.card.inline);
  }

  /** Go down by the positions of children. */
  along(route: number[]): Item {
    return route.reduce<Item>((above, at) => above.children[at], this);
  }

  /** The outermost first. */
  get ancestors(): Item[] {
    const found = [];
    for (let item = this.parent; item; item = item.parent) found.push(item);
    return found.reverse();
  }

  /** Whether the other is this item, or inside it. */
  holds(other: Item | null | undefined): boolean {
    while (other && other !== this) other = other.parent;
    return other === this;
  }

  /** Go down as far as some child fits, within one body. */
  descend(fits: (card: Card) => boolean): Item {
    const child = this.children.find(({ card }) => !card.isRegion && fits(card));
    return !child || child.card.kind === "higher_order" ? (child ?? this) : child.descend(fits);
  }

  /** For a region: the item of an equation of its body. */
  equation(index: number): Item {
    return this.descend(({ start, stop }) => start <= index && index < stop);
  }

  /** For the top or a region: the item of an input, output or constant. */
  leaf(kind: string, position: number): Item {
    return this.descend((card) => card.kind === kind && card.leaves.includes(position));
  }

  /** For a loop, branch or call: the item of one of its regions. */
  region(index: number): Item | undefined {
    for (const child of this.children) {
      const { isRegion, index: its } = child.card;
      const found = isRegion ? (its === index ? child : undefined) : child.region(index);
      if (found) return found;
    }
    return undefined;
  }
}

export type IsOpen = (item: Item) => boolean;

/** Every item in sight, each before those inside it. */
export function shown(top: Item, isOpen: IsOpen): Item[] {
  const found = [];
  const pending = top.children.toReversed();
  for (let item; (item = pending.pop());) {
    found.push(item);
    if (isOpen(item)) pending.push(...item.children.toReversed());
  }
  return found;
}

/** The item itself if it is in sight, or else the closed one that hides it. */
export function inSight(item: Item, isOpen: IsOpen): Item {
  return item.ancestors.find((above) => !isOpen(above)) ?? item;
}

/** The item at a place: `3.0.12`, the group `3.0.g5`, `in0` or `out0`. */
export function itemAt(top: Item, place: string): Item | undefined {
  const [, side, position] = /^(in|out)(\d+)$/.exec(place) ?? [];
  let item: Item | undefined = top.children.find(({ card }) => card.isRegion);
  if (side) item = top.leaf(`${side}put`, +position);
  else if (!/^(\d+\.)*g?\d+$/.test(place)) return undefined;
  for (const [at, step] of side ? [] : place.split(".").entries()) {
    if (step.startsWith("g")) item = item && groupIn(item, +step.slice(1));
    else item = at % 2 ? item?.region(+step) : item?.equation(+step);
  }
  return item === top ? undefined : item;
}

function groupIn(item: Item, index: number): Item | undefined {
  for (const child of item.children) {
    const { kind, index: its } = child.card;
    const found =
      kind === "group" && its === index ? child : kind !== "higher_order" && groupIn(child, index);
    if (found) return found;
  }
  return undefined;
}
