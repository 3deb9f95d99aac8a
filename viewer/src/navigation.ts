// Going from the selection to related items: along values, to the derivative, and across the page.
import type { Arrow } from "./canvas/diagram";
import type { Point, Rect } from "./canvas/layout";
import { farEnds } from "./canvas/picture";
import { say } from "./dom";
import { distinct, lazy } from "./model/collections";
import { Dataflow } from "./model/dataflow";
import type { Direction, Link } from "./model/dataflow";
import type { Item } from "./model/items";
import type { Viewer } from "./viewer";

export class Navigation {
  /** The latest move along a value, so that the next can extend its path or take another way. */
  private latest?: { from: Item; to: Item; direction: Direction; before: Arrow[]; path: Arrow[] };
  /** The latest move across the gradient, which the same key undoes exactly. */
  private mirrored?: [from: Item, to: Item];
  private readonly dataflow = lazy(async () => {
    const { program, isOpen } = this.viewer;
    return new Dataflow(await program.details(), program.top, isOpen);
  });

  constructor(private readonly viewer: Viewer) {
    viewer.on(["drawn"], () => (this.latest = undefined));
  }

  async links(item: Item, direction: Direction): Promise<Link[]> {
    if (item.card.kind !== "port") return (await this.dataflow()).links(item, direction);
    // A loop's port is no equation, so its arrows say where its value goes.
    const arrows = this.viewer.canvas.picture!.arrowsAt(item, direction);
    const ends = distinct(
      arrows.flatMap((arrow) => farEnds(arrow, direction)).flatMap(({ item }) => item ?? []),
    );
    return ends.map((far) => ({ far, values: [], aliases: new Set() }));
  }

  /** Go to the nearest producer or consumer. With `isOther`, try the next from where that began. */
  async follow(direction: Direction, isOther = false): Promise<void> {
    const { selected } = this.viewer;
    if (!selected) return say("Select a node first.");
    const latest = this.latest?.to === selected ? this.latest : undefined;
    const retried = isOther && latest?.direction === direction ? latest : undefined;
    const from = retried?.from ?? selected;
    const links = await this.links(from, direction);
    if (!links.length) return say(`${from.card.title} has no ${direction}.`);
    const at = (links.findIndex(({ far }) => far === retried?.to) + 1) % links.length;
    await this.go(from, links[at], direction, retried?.before ?? latest?.path);
    const key = `Shift+${direction[0].toUpperCase()}`;
    if (links.length > 1) say(`${at + 1} of ${links.length} ${direction}; ${key} for the next.`);
  }

  async go(from: Item, link: Link, direction: Direction, before: Arrow[] = []): Promise<void> {
    const { program, canvas } = this.viewer;
    const path = [
      ...before,
      ...canvas.picture!.path(from, link, direction, await program.levels()),
    ];
    await this.viewer.reveal(link.far, "", path);
    this.latest = { from, to: link.far, direction, before, path };
  }

  async toMirror(): Promise<void> {
    const { selected, program } = this.viewer;
    if (!selected) return say("Select a node first.");
    const [from, to] = this.mirrored ?? [];
    const other = selected === to ? from : (await program.levels()).mirror(selected);
    if (!other) return say(`${selected.card.title} has no counterpart in a gradient.`);
    this.mirrored = [selected, other];
    this.viewer.keepOpen();
    await this.viewer.reveal(other);
  }

  /** Along the flow it prefers the wired nodes; otherwise it is the nearest node that way. */
  move([dx, dy]: Point): Promise<void> {
    const { viewer } = this;
    const { selected, canvas, program } = viewer;
    const { picture } = canvas;
    const nodes = picture?.nodes ?? [];
    if (!picture || !selected) return viewer.reveal(nodes[0]?.[0], "move");
    const along = program.start.across ? dx : dy;
    const inside = nodes.filter(([item]) => item !== selected && selected.holds(item));
    if (along > 0 && inside.length) return viewer.reveal(inside[0][0], "move");
    const wired = new Set(
      (["producers", "consumers"] as const)
        .flatMap((direction) =>
          picture.arrowsAt(selected, direction).flatMap((arrow) => farEnds(arrow, direction)),
        )
        .map(({ item }) => item),
    );
    const middle = ({ x, y, width, height }: Rect) => [x + width / 2, y + height / 2];
    const [fromX, fromY] = middle(picture.rectOf(selected));
    const choices = nodes.flatMap(([item, rect]) => {
      const [x, y] = middle(rect);
      const ahead = (x - fromX) * dx + (y - fromY) * dy;
      const aside = Math.abs((x - fromX) * dy + (y - fromY) * dx);
      const cost = (ahead + aside * (along ? 0.5 : 3)) * (along && wired.has(item) ? 0.5 : 1);
      return ahead > 1 ? { item, cost } : [];
    });
    return viewer.reveal(choices.sort((a, b) => a.cost - b.cost)[0]?.item, "move");
  }

  /** Through every box in the program's order, so that the keyboard reaches them all. */
  next(steps: number): Promise<void> {
    const { selected, canvas } = this.viewer;
    const items = canvas.picture?.items ?? [];
    const at = selected ? items.indexOf(selected) + steps : Math.min(steps, 0);
    return this.viewer.reveal(items.at(at % items.length), "move");
  }
}
