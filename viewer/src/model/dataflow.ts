// Following values between equations, across the borders of bodies, to the items in sight.
import { entry, range } from "./collections";
import { NONE } from "./data";
import type { Details, Value } from "./details";
import { inSight } from "./items";
import type { IsOpen, Item, Site } from "./items";

export type Direction = "producers" | "consumers";

/** What flows between the selection and one other item. */
export interface Link {
  far: Item;
  values: Value[];
  /** The equation or input that made the first value. */
  maker?: Item;
  /** Each value under the index that it has in every body on the way, as `body value`. */
  aliases: Set<string>;
}

/** An equation or leaf that was reached, and the aliases of the value on the way there. */
type Reached = [item: Item, aliases: string[]];

export const aliasOf = (body: number, value: number) => `${body} ${value}`;

export class Dataflow {
  private readonly makers = new Map<number, Map<number, number>>();
  private readonly readers = new Map<number, Map<number, number[]>>();

  constructor(
    private readonly details: Details,
    private readonly top: Item,
    private readonly isOpen: IsOpen,
  ) {}

  /** The nearest in the order of execution comes first. */
  links(item: Item, direction: Direction): Link[] {
    const parts = item.isJoined ? item.children : [item];
    const crossing = parts.flatMap((part) => {
      const [site, values] = this.border(part, direction);
      return Array.from(values, (value) => ({ site, value }));
    });
    const links = new Map<Item, Link>();
    for (const { site, value } of crossing) {
      const reached = direction === "producers" ? this.back(site, value) : this.on(site, value);
      const described = this.details.value(site.body, value);
      for (const [end, aliases] of reached) {
        if (item.holds(end)) continue;
        const far = inSight(end, this.isOpen);
        const link = entry(links, far, (): Link => {
          const maker = direction === "producers" ? end : this.back(site, value)[0]?.[0];
          return { far, values: [], maker, aliases: new Set() };
        });
        if (link.values.at(-1) !== described) link.values.push(described);
        for (const alias of aliases) link.aliases.add(alias);
      }
    }
    const distance = ({ far }: Link) =>
      far.card.leaves.length
        ? Number.MAX_SAFE_INTEGER
        : Math.abs(far.card.start - parts[0].card.start) +
          (far.site === parts[0].site ? 0 : 2 ** 31);
    return [...links.values()].sort((a, b) => distance(a) - distance(b));
  }

  /** The values that enter an item, or those that it makes. */
  private border(item: Item, direction: Direction): [Site, Iterable<number>] {
    const { details } = this;
    const { kind, leaves, isRegion, start, stop } = item.card;
    const isBack = direction === "producers";
    if (leaves.length) {
      const site = item.site.region ? item.site : this.functionSite();
      const values = Array.from(leaves, (at) => details.borders[kind](site.body)[at]);
      return [site, isBack === (kind === "output") ? values : []];
    }
    if (isRegion)
      return [item.inner, details.borders[isBack ? "input" : "output"](item.inner.body)];
    const { body } = item.site;
    const rows = range(details.row(body, start), kind === "port" ? 0 : stop - start);
    const made = new Set(rows.flatMap((row) => [...details.results(row)]));
    if (!isBack) return [item.site, made];
    const read = rows.flatMap((row) => [...details.operands(row)]);
    return [item.site, new Set(read.filter((value) => !made.has(value)))];
  }

  private functionSite(): Site {
    return this.top.children.find(({ card }) => card.isRegion)!.inner;
  }

  private back(site: Site, value: number, before: string[] = []): Reached[] {
    const { details } = this;
    const { body } = site;
    const [region, way] = [site.region!, [...before, aliasOf(body, value)]];
    const at = this.makersIn(body).get(value);
    if (at !== undefined) {
      const maker = region.equation(at);
      const slot = details.results(details.row(body, at)).indexOf(value);
      const inside = this.through(maker, slot, "output").flatMap(([s, v]) => this.back(s, v, way));
      return inside.length ? inside : [[maker, way]];
    }
    const constant = details.borders.const(body).indexOf(value);
    if (constant !== NONE) return [[region.leaf("const", constant), way]];
    const position = details.borders.input(body).indexOf(value);
    if (position === NONE) return [];
    if (!region.site.region) return [[this.top.leaf("input", position), way]];
    const slot = details.inputSlots(this.regionRow(region))[position];
    const operands = details.operands(details.row(region.site.body, region.card.start));
    return slot === NONE ? [] : this.back(region.site, operands[slot], way);
  }

  private on(site: Site, value: number, before: string[] = []): Reached[] {
    const { details } = this;
    const { body } = site;
    const [region, way] = [site.region!, [...before, aliasOf(body, value)]];
    const readers = (this.readersIn(body).get(value) ?? []).flatMap((at): Reached[] => {
      const reader = region.equation(at);
      const inside = positions(details.operands(details.row(body, at)), value)
        .flatMap((slot) => this.through(reader, slot, "input"))
        .flatMap(([inner, alias]) => this.on(inner, alias, way));
      return inside.length ? inside : [[reader, way]];
    });
    const returned = positions(details.borders.output(body), value).flatMap((at): Reached[] => {
      if (!region.site.region) return [[this.top.leaf("output", at), way]];
      const slot = details.outputSlots(this.regionRow(region))[at];
      const results = details.results(details.row(region.site.body, region.card.start));
      return slot === NONE ? [] : this.on(region.site, results[slot], way);
    });
    return [...readers, ...returned];
  }

  /** The values inside an open loop, branch or call that one of its operands or results is. */
  private through(owner: Item, slot: number, side: "input" | "output"): [Site, number][] {
    const { details, isOpen } = this;
    if (!isOpen(owner) || inSight(owner, isOpen) !== owner) return [];
    const { regions } = details.ops;
    const row = details.row(owner.site.body, owner.card.start);
    return range(0, regions[row + 1] - regions[row]).flatMap((index) => {
      const inner = owner.region(index)?.inner;
      if (!inner) return [];
      const slots = details[`${side}Slots`](regions[row] + index);
      const values = details.borders[side](inner.body);
      return positions(slots, slot).map((at): [Site, number] => [inner, values[at]]);
    });
  }

  private regionRow({ site, card }: Item): number {
    return this.details.ops.regions[this.details.row(site.body, card.start)] + card.index;
  }

  private makersIn(body: number): Map<number, number> {
    return entry(this.makers, body, () => {
      const makers = new Map<number, number>();
      this.each(body, this.details.results, (value, at) => makers.set(value, at));
      return makers;
    });
  }

  private readersIn(body: number): Map<number, number[]> {
    return entry(this.readers, body, () => {
      const readers = new Map<number, number[]>();
      this.each(body, this.details.operands, (value, at) =>
        entry(readers, value, () => []).push(at),
      );
      return readers;
    });
  }

  private each(
    body: number,
    lists: Details["results"],
    visit: (value: number, at: number) => void,
  ) {
    for (let at = 0; at < this.details.length(body); at++)
      for (const value of lists(this.details.row(body, at))) visit(value, at);
  }
}

function positions(list: Int32Array, wanted: number): number[] {
  const found = [];
  for (let at = list.indexOf(wanted); at !== NONE; at = list.indexOf(wanted, at + 1))
    found.push(at);
  return found;
}
