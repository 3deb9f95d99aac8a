// The inside of each card, and which cards mirror each other in a gradient.
import { NONE, unpack, unpackLists } from "./data";
import type { Faces, Level, LevelsData, Lists, Table } from "./data";
import type { Item } from "./items";

export class Levels {
  readonly faces: Faces;
  private readonly levels: Level[];
  private readonly cards: Table<"level" | "mirror">;
  private readonly crossings: Lists[];

  constructor(data: LevelsData) {
    [this.faces, this.levels, this.cards] = [data.faces, data.levels, unpack(data.cards)];
    this.crossings = [data.ports, data.values].map(unpackLists);
  }

  of({ card }: Item): Level {
    return this.levels[this.cards.level[card.row]];
  }

  /** The positions of the ports in an item's level at which any of these values cross. */
  ports({ card, inner }: Item, isWanted: (body: number, value: number) => boolean): Set<number> {
    const [ports, values] = this.crossings.map((lists) => lists(card.row));
    return new Set(ports.filter((_, at) => isWanted(inner.body, values[at])));
  }

  /** The derivative of a forward item, or the reverse; failing that, of the nearest around it. */
  mirror(item: Item): Item | undefined {
    const row = this.cards.mirror[item.card.row];
    const around = item.parent && this.mirror(item.parent);
    if (row === NONE) return around ?? undefined;
    const { home } = item.scene.cards;
    // Its card is in this call of the body, or else in a body below the mirror of its parent.
    const roots = [around, home[row] === item.site.body ? item.site.region : null];
    for (const root of roots) {
      const found = root && find(root, row, home[row]);
      if (found) return found;
    }
    return around ?? undefined;
  }
}

/** Breadth first, so that of several calls of a body the nearest is found. */
function find(root: Item, row: number, body: number): Item | undefined {
  const { start, stop } = root.scene.card(row);
  const pending = [root];
  for (const item of pending) {
    if (item.card.row === row) return item;
    const { card, site, inner } = item;
    const isApart = site.body === body && (stop < card.start || card.stop < start);
    if (inner.body >= body && !isApart) pending.push(...item.children);
  }
  return undefined;
}
