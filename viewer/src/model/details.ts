// What each equation is, and where in the source it comes from.
import { entry } from "./collections";
import { NONE, unpack, unpackLists } from "./data";
import type { DetailsData, Lists, Table } from "./data";
import type { Item } from "./items";

export interface Frame {
  file: string;
  line: number;
  name: string;
  caller: number;
  library: boolean;
}

export type Value = Record<"name" | "type" | "literal", string>;

export class Details {
  readonly frames: Frame[];
  readonly sources: Map<string, Map<number, string>>;
  /** By file, the lines that made an operation. */
  readonly activeLines = new Map<string, Set<number>>();
  readonly ops: Table<"primitive" | "params" | "effects" | "frame" | "regions">;
  readonly bodies: Table<"ops" | "values">;
  readonly values: Table<"name" | "type" | "literal">;
  readonly operands: Lists;
  readonly results: Lists;
  readonly inputSlots: Lists;
  readonly outputSlots: Lists;
  /** By kind of card, the values at each body's border. */
  readonly borders: Record<string, Lists>;

  constructor(readonly data: DetailsData) {
    const { file, line, name, caller, library } = unpack(data.frames);
    this.frames = Array.from(line, (_, at) => ({
      file: data.strings[file[at]],
      line: line[at],
      name: data.strings[name[at]],
      caller: caller[at],
      library: library[at] === 1,
    }));
    for (const frame of this.frames)
      entry(this.activeLines, frame.file, () => new Set()).add(frame.line);
    this.sources = new Map(data.sources.map(([name, lines]) => [name, new Map(lines)]));
    this.ops = unpack(data.ops);
    this.bodies = unpack(data.bodies);
    this.values = unpack(data.values);
    this.operands = unpackLists(data.operands);
    this.results = unpackLists(data.results);
    this.inputSlots = unpackLists(data.inputSlots);
    this.outputSlots = unpackLists(data.outputSlots);
    this.borders = {
      input: unpackLists(data.inputs),
      output: unpackLists(data.outputs),
      const: unpackLists(data.consts),
    };
  }

  row(body: number, index: number): number {
    return this.bodies.ops[body] + index;
  }

  /** How many equations a body has. */
  length(body: number): number {
    return this.bodies.ops[body + 1] - this.bodies.ops[body];
  }

  value(body: number, index: number): Value {
    const { name, type, literal } = this.values;
    const { strings, types } = this.data;
    const row = this.bodies.values[body] + index;
    return { name: strings[name[row]], type: types[type[row]][0], literal: strings[literal[row]] };
  }

  equation({ site, card }: Item) {
    const row = this.row(site.body, card.start);
    const values = (indices: Int32Array) => Array.from(indices, (at) => this.value(site.body, at));
    return {
      primitive: this.data.strings[this.ops.primitive[row]],
      params: this.data.params[this.ops.params[row]],
      effects: this.data.strings[this.ops.effects[row]],
      operands: values(this.operands(row)),
      results: values(this.results(row)),
    };
  }

  /** The inputs, outputs or constants that an item holds, under their full names. */
  leaves({ scene, site, card: { kind, leaves } }: Item): Value[] {
    const body = Math.min(site.body, scene.root);
    const names = kind === "input" || kind === "output" ? this.data.leaves[kind] : undefined;
    return Array.from(leaves, (position) => {
      const value = this.value(body, this.borders[kind](body)[position]);
      return { ...value, name: names?.[position] ?? value.name };
    });
  }

  /** The Python frames that made an item, innermost first. */
  stack(item: Item): Frame[] {
    const stack = [];
    for (let at: Item | null = item; at; at = at.site.region) {
      for (let index = at.card.frame; index !== NONE; index = this.frames[index].caller) {
        stack.push(this.frames[index]);
      }
    }
    return stack;
  }

  /** The user's own line behind an item, else a library's. */
  source(item: Item): Frame | undefined {
    const stack = this.stack(item);
    return stack.find((frame) => !frame.library) ?? stack[0];
  }
}
