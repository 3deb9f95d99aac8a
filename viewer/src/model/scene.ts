// Every card of the program. Cards become objects only as they are asked for.
import { entry, range } from "./collections";
import { NONE, unpack, unpackLists } from "./data";
import type { CardColumn, Lists, SceneData, Table } from "./data";

export type Card = ReturnType<Scene["readCard"]>;

export class Scene {
  readonly cards: Table<CardColumn>;
  readonly strings: string[];
  readonly starts: number[];
  /** The body of the function itself. The roots count as the body after it. */
  readonly root: number;
  readonly leaves: Lists;
  private readonly made = new Map<number, Card>();

  constructor(data: SceneData) {
    this.cards = unpack(data.cards);
    this.leaves = unpackLists(data.leaves);
    this.strings = data.strings;
    this.starts = data.starts;
    this.root = data.starts.length - 2;
  }

  /** The card whose children are the inputs, the function and the outputs. */
  get top(): Card {
    return this.card(this.starts[this.root + 1]);
  }

  /** How many cards a body has. */
  count(body: number): number {
    return (this.starts[body + 1] ?? this.cards.kind.length) - this.starts[body];
  }

  card(row: number): Card {
    return entry(this.made, row, () => this.readCard(row));
  }

  children(card: Card): Card[] {
    return range(card.first, card.children).map((row) => this.card(row));
  }

  /** The fields are those of `Card` in jpviz/_view/cards.py. */
  readCard(row: number) {
    const { cards } = this;
    const text = (column: CardColumn) => this.strings[cards[column][row]];
    return {
      row,
      key: text("key") || `op${cards.start[row]}`,
      kind: text("kind"),
      title: text("title"),
      detail: text("detail"),
      subkind: text("subkind"),
      phase: text("phase"),
      start: cards.start[row],
      stop: cards.stop[row],
      index: cards.index[row],
      body: cards.body[row],
      frame: cards.frame[row],
      first: cards.first[row],
      children: cards.children[row],
      inline: cards.inline[row] === 1,
      /** A function, module, loop or body. */
      isNamed: cards.named[row] === 1,
      /** Its name helps to say where something is. */
      isPlace: cards.place[row] === 1,
      isRegion: cards.body[row] !== NONE,
      isEquation: text("kind") === "op" || text("kind") === "higher_order",
      leaves: this.leaves(row),
    };
  }
}
