// What search knows of each card, worked out once.
import { NONE } from "../model/data";
import type { Finding, TableData } from "../model/data";
import type { Details } from "../model/details";
import { itemAt } from "../model/items";
import type { Item } from "../model/items";
import type { Scene } from "../model/scene";

/** Lower case, and with its keys between slashes: `/layers/7/w/` for `layers[7]['w']`. */
export type Name = Record<"text" | "keys", string>;

export function keysOf(text: string): string[] {
  return text.match(/[\p{L}\d_]+/gu) ?? [];
}

function nameOf(given: string): Name {
  const text = given.toLowerCase();
  return { text, keys: `/${keysOf(text).join("/")}/` };
}

export class Index {
  readonly scene: Scene;
  readonly names: Name[];
  /** By card. Each is an index into `names`, or NONE. */
  readonly titles: Int32Array;
  /** By card: the row of its equation, or NONE. */
  readonly equations: Int32Array;
  /** By card: whether it counts among the program's operations, as no loop or call does. */
  readonly operations: Uint8Array;
  /** The values that a card makes or holds, as rows, are `values[ends[card]]` up to the next's. */
  readonly ends: Int32Array;
  readonly values: number[] = [];
  /** Where the names of values start in `names`. */
  readonly valueNames: number;
  /** The keys of every input and output. */
  readonly leafNames: Set<string>;
  /** The path of every module. */
  readonly modules: Name[];
  readonly primitives: Set<string>;
  readonly findings: [kind: string, item: Item][];

  constructor(
    readonly top: Item,
    readonly details: Details,
    findings: Finding[],
    tables: TableData[],
  ) {
    const { cards, strings, root, leaves } = (this.scene = top.scene);
    // A result goes by its variable: `grads`, for `grads['Block_3']`.
    const texts = [...strings, ...details.data.strings.map((name) => name.split(/[.[]/)[0])];
    this.valueNames = strings.length;
    this.titles = new Int32Array(cards.kind.length).fill(NONE);
    this.equations = this.titles.slice();
    this.operations = new Uint8Array(cards.kind.length);
    this.ends = new Int32Array(cards.kind.length + 1);
    for (let row = 0; row < cards.kind.length; row++) {
      const [kind, body] = [strings[cards.kind[row]], Math.min(cards.home[row], root)];
      const firstValue = details.bodies.values[body];
      if (kind === "op" || kind === "higher_order") {
        const equation = (this.equations[row] = details.row(body, cards.start[row]));
        this.operations[row] = +(kind === "op");
        this.titles[row] = cards.title[row];
        for (const value of kind === "op" ? details.results(equation) : [])
          this.values.push(firstValue + value);
      } else if (kind in details.borders && !cards.children[row]) {
        const [position] = leaves(row);
        this.values.push(firstValue + details.borders[kind](body)[position]);
        this.titles[row] =
          kind === "input" || kind === "output"
            ? texts.push(details.data.leaves[kind][position]) - 1
            : cards.title[row];
      } else if (cards.named[row] || kind === "statement") {
        this.titles[row] = cards.title[row];
      }
      this.ends[row + 1] = this.values.length;
    }
    this.names = texts.map(nameOf);
    this.leafNames = new Set(
      this.names.slice(strings.length + details.data.strings.length).map(({ keys }) => keys),
    );
    const modules = tables.find(({ title }) => title === "By module");
    this.modules = (modules?.rows ?? []).map(([[path]]) => nameOf(path));
    this.primitives = new Set(
      Array.from(new Set(details.ops.primitive), (at) => details.data.strings[at].toLowerCase()),
    );
    this.findings = findings.flatMap(({ kind, place }): [string, Item][] => {
      const item = itemAt(top, place);
      return item ? [[kind, item]] : [];
    });
  }

  /** Whether any value that a card makes or holds has a flag, given by one of its columns. */
  anyValue(row: number, column: Int32Array, flags: Uint8Array, offset = 0): boolean {
    for (let at = this.ends[row]; at < this.ends[row + 1]; at++)
      if (flags[offset + column[this.values[at]]]) return true;
    return false;
  }
}
