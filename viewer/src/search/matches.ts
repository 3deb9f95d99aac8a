// Counting and listing matches. A body is searched once for each context that it is called in, not
// once for each call, so the cost does not grow with the unfolded program.
import { distinct, entry } from "../model/collections";
import { NONE } from "../model/data";
import type { Item, Site } from "../model/items";
import type { Index } from "./index";
import { parse } from "./terms";
import type { Query, Term } from "./terms";

/** One bit of a number stands for each term, and a few more count the steps of each path. */
const MOST_BITS = 30;

const bitsOf = (term: Term) => ("steps" in term ? 32 - Math.clz32(term.steps) : 0);

export interface Matches {
  index: Index;
  total: number;
  /** In the program's order, with the inputs and outputs last. */
  at(position: number): Item;
  is(item: Item): boolean;
  /** How many matches are inside an item. */
  inside(item: Item): number;
  /** By field, the values that would narrow the search. */
  facets(): Record<string, string[]>;
}

/** The matches in a body, in one context. Arrays are by card, from the body's first. */
interface Tally {
  base: number;
  own: Uint8Array;
  inside: Float64Array;
  /** By card of a region, the tally of its body. */
  inner: Map<number, Tally>;
  phases: Set<number>;
}

export function search(text: string, index: Index): Matches {
  const query = parse(text, index);
  if (query.terms.reduce((sum, term) => sum + 1 + bitsOf(term), 0) > MOST_BITS)
    return listed([], index);
  const all = new Counted(query, index);
  if (!query.findings.length) return all;
  const found = index.findings.filter(([kind]) => query.findings.every((k) => k === kind));
  const items = distinct(found.map(([, item]) => item));
  return listed(
    items.filter((item) => all.is(item)),
    index,
  );
}

function listed(items: Item[], index: Index): Matches {
  return {
    index,
    total: items.length,
    at: (position) => items[position],
    is: (item) => items.includes(item),
    inside: (item) => items.filter((match) => match !== item && item.holds(match)).length,
    facets: () =>
      facetsOf(
        index,
        items.map(({ card }) => card.row),
        items.flatMap((item) => item.ancestors.map(({ card }) => card.row)),
        items.map(({ phase }) => phase),
        (item) => items.includes(item),
      ),
  };
}

class Counted implements Matches {
  readonly total: number;
  private readonly tallies = new Map<string, Tally>();
  private readonly outermost: Tally;
  /** Bits of the terms: all of them, and those that something around a match may meet. */
  private readonly needed: number;
  private readonly inherited: number;
  private readonly names: number;
  private readonly places: number;

  constructor(
    private readonly query: Query,
    readonly index: Index,
  ) {
    const bits = (...kinds: string[]) =>
      query.terms.reduce((sum, { kind }, at) => (kinds.includes(kind) ? sum | (1 << at) : sum), 0);
    this.needed = bits("name", "place", "line", "property");
    this.inherited = bits("name", "place", "line");
    [this.names, this.places] = [bits("name"), bits("place")];
    const { top, scene } = index;
    this.outermost = this.tally(scene.root + 1, top.card.row, 1, 0, 0);
    this.total = this.inside(top);
  }

  is({ site, card }: Item): boolean {
    const { own, base } = this.tallyOf(site);
    return own[card.row - base] === 1;
  }

  inside({ site, card }: Item): number {
    const { inside, base } = this.tallyOf(site);
    return inside[card.row - base];
  }

  at(position: number): Item {
    const isLeaf = ({ card }: Item) => +(card.leaves.length > 0);
    let level = this.index.top.children.toSorted((a, b) => isLeaf(a) - isLeaf(b));
    for (let at = 0; ; at++) {
      const item = level[at];
      if (this.is(item) && position-- === 0) return item;
      if (position < this.inside(item)) [level, at] = [item.children, -1];
      else position -= this.inside(item);
    }
  }

  facets(): Record<string, string[]> {
    const [matched, around, phases]: number[][] = [[], [], []];
    for (const tally of this.tallies.values()) {
      for (let at = 0; at < tally.own.length; at++) {
        if (tally.own[at]) matched.push(tally.base + at);
        if (tally.inside[at]) around.push(tally.base + at);
      }
      phases.push(...tally.phases);
    }
    const names = phases.map((phase) => this.index.scene.strings[phase]);
    return facetsOf(this.index, matched, around, names, (item) => this.is(item));
  }

  private tallyOf({ region }: Site): Tally {
    return region ? this.tallyOf(region.site).inner.get(region.card.row)! : this.outermost;
  }

  /** `met` has the terms that the cards around the body meet, and `around` is their pass. */
  private tally(body: number, top: number, count: number, met: number, around: number): Tally {
    return entry(this.tallies, `${body} ${met} ${around}`, () => {
      const { scene } = this.index;
      const { first, children, phase, body: shown } = scene.cards;
      const [base, size] = [scene.starts[body], scene.count(body)];
      const [own, inside] = [new Uint8Array(size), new Float64Array(size)];
      const tally: Tally = { base, own, inside, inner: new Map(), phases: new Set() };
      const { terms } = this.query;
      const visit = (row: number, before: number, outerPass: number): number => {
        let [meets, counts, shift] = [0, 0, terms.length];
        for (let at = 0; at < terms.length; at++) {
          const term = terms[at];
          if ("test" in term) {
            if (term.test(row)) meets |= 1 << at;
            continue;
          }
          if (!(before & (1 << at))) {
            const done = term.advance(row, (before >> shift) & ((1 << bitsOf(term)) - 1));
            if (done === term.steps) meets |= 1 << at;
            else counts |= done << shift;
          }
          shift += bitsOf(term);
        }
        const pass = phase[row] || outerPass;
        if (this.matches(row, before & this.needed, meets, pass)) {
          own[row - base] = 1;
          tally.phases.add(pass);
        }
        const after = ((before | meets) & this.inherited) | counts;
        const inner =
          shown[row] === NONE
            ? undefined
            : this.tally(shown[row], first[row], children[row], after, pass);
        if (inner) tally.inner.set(row, inner);
        let sum = 0;
        for (let child = first[row]; child < first[row] + children[row]; child++) {
          sum += inner
            ? inner.own[child - inner.base] + inner.inside[child - inner.base]
            : visit(child, after, pass);
        }
        inside[row - base] = sum;
        return sum + own[row - base];
      };
      for (let row = top; row < top + count; row++) visit(row, met, around);
      return tally;
    });
  }

  private matches(row: number, before: number, meets: number, pass: number): boolean {
    if ((before | (meets & ~this.places)) !== this.needed) return false;
    const { scene, operations, equations, ends } = this.index;
    const { passes, findings, wantsLoops } = this.query;
    if (!passes.every((wanted) => wanted === scene.strings[pass])) return false;
    if (findings.length) return true;
    const onlyNames = (this.names | this.places) === this.needed && this.names !== 0;
    if (onlyNames) return (meets & this.names) !== 0 && !scene.cards.inline[row];
    if (operations[row]) return true;
    // An opaque operation's first child is the equation itself.
    if (equations[row] !== NONE)
      return wantsLoops && equations[scene.cards.first[row]] !== equations[row];
    return ends[row + 1] > ends[row] && this.needed !== this.inherited;
  }
}

function facetsOf(
  index: Index,
  matched: number[],
  around: number[],
  phases: string[],
  is: (item: Item) => boolean,
): Record<string, string[]> {
  const { scene, details, equations, ends, values } = index;
  const [primitives, types, places] = [new Set<number>(), new Set<number>(), new Set<number>()];
  for (const row of matched) {
    if (equations[row] !== NONE) primitives.add(details.ops.primitive[equations[row]]);
    for (let at = ends[row]; at < ends[row + 1]; at++) types.add(details.values.type[values[at]]);
  }
  for (const row of around) if (scene.cards.place[row]) places.add(scene.cards.title[row]);
  const typed = [...types].map((at) => details.data.types[at]);
  const { compare } = new Intl.Collator("en", { numeric: true });
  const sorted = (texts: string[]) => distinct(texts).filter(Boolean).sort(compare);
  return {
    in: sorted([...places].map((at) => scene.strings[at])),
    pass: sorted(phases),
    op: sorted([...primitives].map((at) => details.data.strings[at])),
    type: [...sorted(typed.map(([, dtype]) => dtype)), ...sorted(typed.map(([text]) => text))],
    finding: sorted(index.findings.filter(([, item]) => is(item)).map(([kind]) => kind)),
  };
}
