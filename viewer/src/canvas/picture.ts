// The picture on the screen, and what can be asked of it.
import { append, distinct } from "../model/collections";
import { aliasOf } from "../model/dataflow";
import type { Direction, Link } from "../model/dataflow";
import { shown } from "../model/items";
import type { Item } from "../model/items";
import type { Levels } from "../model/levels";
import type { Arrow, Box, Diagram } from "./diagram";
import type { Drawing } from "./draw";
import type { Layout, Rect } from "./layout";

export class Picture {
  readonly bounds: Rect;
  private readonly byItem = new Map<Item, Box>();

  private readonly arrows = {
    producers: new Map<Box, Arrow[]>(),
    consumers: new Map<Box, Arrow[]>(),
  };

  constructor(
    readonly layout: Layout,
    readonly drawing: Drawing,
  ) {
    this.bounds = { x: 0, y: 0, width: layout.size[0], height: layout.size[1] };
    for (const box of layout.rects.keys()) if (box.item) this.byItem.set(box.item, box);
    for (const arrow of layout.routes.keys()) {
      for (const box of arrow.target.boxes) append(this.arrows.producers, box, arrow);
      for (const box of arrow.source.boxes) append(this.arrows.consumers, box, arrow);
    }
  }

  /** The closed nodes that are items, with their places. */
  get nodes(): [Item, Rect][] {
    return [...this.byItem]
      .filter(([, box]) => box.face.role === "node")
      .map(([item, box]) => [item, this.layout.rects.get(box)!]);
  }

  /** Every item that has a box, in the program's order. */
  get items(): Item[] {
    const [first] = this.byItem.keys();
    const around = new Set([...this.byItem.keys()].flatMap((item) => item.ancestors));
    const all = first ? shown(first.ancestors[0], (item) => around.has(item)) : [];
    return distinct(all).filter((item) => this.byItem.has(item));
  }

  boxOf(item: Item | undefined): Box | undefined {
    return item && this.byItem.get(item);
  }

  /** Its own box; or, if it is open with no outline, the outermost boxes inside it. */
  boxesOf(item: Item | undefined): Box[] {
    const own = this.boxOf(item);
    if (own || !item) return own ? [own] : [];
    const inside = this.boxesIn(item);
    return inside.filter((box) => !item.holds(this.frameAround(box.item!)));
  }

  /** The innermost item round this one that has an outline and can be closed. */
  frameAround(item: Item): Item | undefined {
    return item.ancestors.findLast((above) => above.canToggle && this.byItem.has(above));
  }

  /** Of its box; else of what it has opened to, or of what it is in. */
  rectOf(item: Item): Rect {
    const { rects } = this.layout;
    const own = this.byItem.get(item);
    if (own) return rects.get(own)!;
    const inside = this.boxesIn(item).map((box) => rects.get(box)!);
    if (!inside.length) return item.parent ? this.rectOf(item.parent) : this.bounds;
    const least = (side: (rect: Rect) => number) =>
      inside.reduce((best, rect) => Math.min(best, side(rect)), Infinity);
    const [x, y] = [least((r) => r.x), least((r) => r.y)];
    const [right, bottom] = [-least((r) => -r.x - r.width), -least((r) => -r.y - r.height)];
    return { x, y, width: right - x, height: bottom - y };
  }

  /** The arrows that enter or leave an item, in its own level. */
  arrowsAt(item: Item, direction: Direction): Arrow[] {
    const own = this.byItem.get(item);
    const inside = own && (own.inside || own.face.role === "node") ? [own] : this.boxesIn(item);
    return inside
      .flatMap((box) => this.arrows[direction].get(box) ?? [])
      .filter((arrow) => {
        const isLevelInside = item.holds(this.layout.diagrams.get(arrow.target.node)!.owner);
        return !isLevelInside && !farEnds(arrow, direction).every((far) => item.holds(far.item));
      });
  }

  /** The arrows that carry a link's values between an item and the link's far end. */
  path(item: Item, { far, aliases }: Link, direction: Direction, levels: Levels): Arrow[] {
    const [from, to] = direction === "producers" ? [far, item] : [item, far];
    return [...new Set(this.layout.diagrams.values())].flatMap((diagram: Diagram) => {
      const { owner, boxes } = diagram;
      if (from.holds(owner) || to.holds(owner) || !(owner.holds(from) || owner.holds(to)))
        return [];
      const ports = levels.ports(owner, (body, value) => aliases.has(aliasOf(body, value)));
      const ends = (end: Item) =>
        boxes.filter((box) =>
          owner.holds(end)
            ? end.holds(box.item) || box.inside?.owner.holds(end)
            : ports.has(box.position),
        );
      const targets = new Set(ends(to));
      const seen = new Set<Box>();
      const onward = (box: Box): Arrow[] =>
        (this.arrows.consumers.get(box) ?? []).flatMap((arrow) => {
          const target = arrow.target.node;
          if (arrow.target.boxes.some((end) => targets.has(end))) return arrow;
          if (!isPort(target.item) || seen.has(target)) return [];
          const rest = onward((seen.add(target), target));
          return rest.length ? [arrow, ...rest] : [];
        });
      return ends(from).flatMap(onward);
    });
  }

  private boxesIn(item: Item): Box[] {
    return [...this.byItem].filter(([other]) => item.holds(other)).map(([, box]) => box);
  }
}

function isPort(item: Item | undefined): boolean {
  return item?.isJoined ? item.children.every(isPort) : item?.card.kind === "port";
}

export function farEnds({ source, target }: Arrow, direction: Direction): Box[] {
  return (direction === "producers" ? source : target).boxes;
}
