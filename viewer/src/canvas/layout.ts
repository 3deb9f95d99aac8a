// Where everything goes. Each level is laid out alone, and an opened node is one large box in the
// level around it. Graphviz gets only sizes and hints, never the user's text.
import { append } from "../model/collections";
import type { Arrow, Box, Diagram, End } from "./diagram";
import type { Runner } from "./runner";
import { slideOf } from "./titles";

export type Point = [x: number, y: number];
export type Rect = Record<"x" | "y" | "width" | "height", number>;

export interface Route {
  /** A start, then three for each cubic curve. */
  points: Point[];
  tip: Point;
  /** The middle of its words. */
  label?: Point;
}

export interface Layout {
  size: Point;
  rects: Map<Box, Rect>;
  routes: Map<Arrow, Route>;
  /** For each outline and opened node: where its title's corner is, from its own. */
  titles: Map<Box, Point>;
  /** The level that each box is in. */
  diagrams: Map<Box, Diagram>;
}

interface Placed {
  bb: string;
  objects?: { name: string; bb?: string; pos?: string; lp?: string }[];
  edges?: { id?: string; pos?: string; lp?: string }[];
}

/** Room for the button beside a title. */
const TITLE_INDENT = 14;
const LABEL_INDENT = 8;
const FRAME_MARGIN = 12;
/** Round a box's words, by its shape. */
const PADDING: Record<string, Point> = {
  "": [10, 4],
  double: [14, 8],
  compact: [7, 2],
  bare: [2, 1],
};

/** A level as Graphviz placed it, with the levels of its opened nodes. */
interface Level {
  diagram: Diagram;
  placed: Placed;
  sizes: Point[];
  insides: Map<Box, Level>;
}

/** Null if a later request took its place. */
export async function layOut(diagram: Diagram, runner: Runner): Promise<Layout | null> {
  const level = await place(diagram, runner);
  return level && assemble(level, false);
}

async function place(diagram: Diagram, runner: Runner): Promise<Level | null> {
  const opened = diagram.boxes.filter((box) => box.inside);
  const levels = await Promise.all(opened.map((box) => place(box.inside!, runner)));
  if (levels.includes(null)) return null;
  const insides = new Map(opened.map((box, at) => [box, levels[at]!]));
  const sizes = diagram.boxes.map((box) => sizeOf(box, insides.get(box)));
  let answer = await runner.run(dotOf(diagram, sizes, true));
  // Graphviz can fail on rows that cross the borders of clusters.
  if (answer?.error) answer = await runner.run(dotOf(diagram, sizes, false));
  if (!answer) return null;
  if (!answer.output) throw new Error(`the layout failed (${answer.error}); close some groups`);
  return { diagram, placed: JSON.parse(answer.output), sizes, insides };
}

/** The inside of a node runs the same way as the arrows round it: upward, in a backward pass. */
function assemble(level: Level, isReversed: boolean): Layout {
  const { diagram, insides } = level;
  const layout = read(level, isReversed && diagram.arrows.length > 0);
  for (const [box, each] of insides) {
    const way = diagram.turns ? wayThrough(box, diagram, layout) : 0;
    const inside = assemble(each, !each.diagram.turns && (way ? way < 0 : isReversed));
    const { x, y, width, height } = layout.rects.get(box)!;
    const [across, down] = inside.size;
    layout.titles.set(box, [TITLE_INDENT, FRAME_MARGIN / 2]);
    addShifted(layout, inside, x + (width - across) / 2, y + height - down - FRAME_MARGIN);
  }
  return layout;
}

/** The axis along which the rows follow each other. */
const axisOf = ({ hints }: Diagram) => (hints.includes("rankdir=LR") ? 0 : 1);

/** How many more of a box's arrows lead to a later row than to an earlier one. */
function wayThrough(box: Box, diagram: Diagram, { rects, routes }: Layout): number {
  const row = ({ node }: End) => {
    const { x, y, width, height } = rects.get(node)!;
    return Math.round([x + width / 2, y + height / 2][axisOf(diagram)]);
  };
  return diagram.arrows
    .filter((arrow) => routes.has(arrow) && [arrow.source.node, arrow.target.node].includes(box))
    .map(({ source, target }) => row(target) - row(source))
    .reduce((sum, step) => sum + (Math.abs(step) > 1 ? Math.sign(step) : 0), 0);
}

function sizeOf({ face, words }: Box, inside: Level | undefined): Point {
  if (inside) {
    const bounds = rectOf(inside.placed.bb);
    const width = Math.max(bounds.width, words.width + TITLE_INDENT);
    return [width + 2 * FRAME_MARGIN, bounds.height + words.height + 2 * FRAME_MARGIN];
  }
  const [, , shape] = face.stroke;
  const [x, y] = PADDING[shape] ?? PADDING[""];
  return [Math.max(words.width + 2 * x, face.width), words.height + 2 * y];
}

function blank(width: number, height: number): string {
  const size = `width="${Math.ceil(width)}" height="${Math.ceil(height)}"`;
  return `<<table border="0" fixedsize="true" ${size} cellspacing="0" cellpadding="0"><tr><td></td></tr></table>>`;
}

/** An outline that only holds its contents together. */
const isUnseen = (box: Box) => box.face.classes === "layout";
const isCluster = (box: Box) => box.face.role === "outline" && !box.inside;

function dotOf(
  { boxes, arrows, rows, turns, hints }: Diagram,
  sizes: Point[],
  withRows: boolean,
): string {
  const numbers = new Map(boxes.map((box, at) => [box, at]));
  const members = new Map<Box | undefined, Box[]>();
  for (const box of boxes) append(members, box.parent, box);
  // The columns of a gradient come in the order that Graphviz 2 needs; this one needs the reverse.
  for (const [parent, inside] of members) if (parent && isUnseen(parent)) inside.reverse();
  const statements = (parent: Box | undefined): string[] =>
    (members.get(parent) ?? []).map((box) => {
      const at = numbers.get(box)!;
      const [width, height] = sizes[at].map((points) => (points / 72).toFixed(3));
      if (!isCluster(box)) return `n${at} [width=${width} height=${height}]`;
      const label = blank(box.words.width + TITLE_INDENT, box.words.height);
      const inside = statements(box).join("\n");
      if (isUnseen(box)) return `subgraph cluster${at} {margin=4 label=""\n${inside}}`;
      const side = box.face.titleBelow ? "b" : "t";
      return `subgraph cluster${at} {margin=7 labelloc=${side} label=${label}\n${inside}}`;
    });
  const edges = arrows.map(({ source, target, face, words }, at) => {
    const attributes = [
      `id=${at} ${face.hints}`,

      source.border && `ltail=cluster${numbers.get(source.border)}`,
      target.border && `lhead=cluster${numbers.get(target.border)}`,
      words.width && `label=${blank(words.width + LABEL_INDENT, words.height)}`,
    ];
    const ends = `n${numbers.get(source.node)} -> n${numbers.get(target.node)}`;
    return `${ends} [${attributes.filter(Boolean).join(" ")}]`;
  });
  const level = (row: Box[], at: number) =>
    `{rank=same ${turns ? `row${at}` : ""} ${row.map((box) => `n${numbers.get(box)}`).join(" ")}}`;
  const held = withRows && arrows.length ? rows.filter((row) => row.length > (turns ? 0 : 1)) : [];
  // Graphviz meets this chain first, so the arrows that point against it are the ones turned round.
  const ladder = `{node [width=0 height=0] ${held.map((_, at) => `row${at}`).join(" -> ")}}`;
  // Boxes with no arrow between them would make one long row.
  const columns = Math.ceil(Math.sqrt(boxes.length) / 2);
  const packing = arrows.length ? "" : `pack=6 packmode=array_il${columns}`;
  return [
    `digraph {${hints} ${packing}  labeljust=l`,
    'node [shape=box fixedsize=true label=""] edge [arrowsize=0.6]',
    turns ? ladder : "",
    ...statements(undefined),
    ...held.map(level),
    ...edges,
    "}",
  ].join("\n");
}

function read({ placed, diagram, sizes }: Level, isMirrored: boolean): Layout {
  const { boxes, arrows } = diagram;
  const [bounds, axis] = [rectOf(placed.bb), axisOf(diagram)];
  const turned = (point: Point) =>
    isMirrored
      ? (point.with(axis, [bounds.width, bounds.height][axis] - point[axis]) as Point)
      : point;
  const pointOf = (text: string) => turned(text.split(",").map(Number) as Point);
  const layout: Layout = {
    size: [bounds.width, bounds.height],
    rects: new Map(),
    routes: new Map(),
    titles: new Map(),
    diagrams: new Map(boxes.map((box) => [box, diagram])),
  };
  const objects = new Map((placed.objects ?? []).map((object) => [object.name, object]));
  for (const [at, box] of boxes.entries()) {
    const { bb, pos, lp } = objects.get(`${isCluster(box) ? "cluster" : "n"}${at}`) ?? {};
    if (bb && !isUnseen(box)) {
      const rect = rectOf(bb, turned);
      const top = lp ? pointOf(lp)[1] - rect.y - box.words.height / 2 : 0;
      layout.rects.set(box, rect);
      layout.titles.set(box, [TITLE_INDENT, top]);
    } else if (pos) {
      const [[x, y], [width, height]] = [pointOf(pos), sizes[at]];
      layout.rects.set(box, { x: x - width / 2, y: y - height / 2, width, height });
    }
  }
  for (const { id, pos, lp } of placed.edges ?? []) {
    if (!id || !pos?.startsWith("e,") || pos.includes(";")) continue;
    const [tip, ...points] = pos.slice(2).split(" ").map(pointOf);

    layout.routes.set(arrows[+id], { points, tip, label: lp ? pointOf(lp) : undefined });
  }
  for (const arrow of arrows) {
    const [from, to] = [arrow.source, arrow.target].map(({ node }) => layout.rects.get(node)!);
    if (arrow.face.stroke[0] === "invis") layout.routes.delete(arrow);
    else if (!layout.routes.has(arrow)) layout.routes.set(arrow, straight(from, to));
  }
  for (const [box, [left, top]] of layout.titles) {
    const [{ x, y, width }, { words }] = [layout.rects.get(box)!, box];
    const title = { x: x + left, y: y + top, width: words.width, height: words.height };
    const room = width - left - words.width - FRAME_MARGIN / 2;
    layout.titles.set(box, [left + slideOf(title, room, layout.routes.values()), top]);
  }
  return layout;
}

/** For an arrow that Graphviz failed to route. */
function straight(from: Rect, to: Rect): Route {
  const start: Point = [from.x + from.width / 2, from.y + from.height];
  const end: Point = [to.x + to.width / 2, to.y - 6];
  return { points: [start, start, end, end], tip: [end[0], to.y] };
}

function addShifted(layout: Layout, inside: Layout, dx: number, dy: number) {
  const moved = ([x, y]: Point): Point => [x + dx, y + dy];
  for (const [box, rect] of inside.rects)
    layout.rects.set(box, { ...rect, x: rect.x + dx, y: rect.y + dy });
  for (const [arrow, { points, tip, label }] of inside.routes)
    layout.routes.set(arrow, {
      points: points.map(moved),
      tip: moved(tip),
      label: label && moved(label),
    });
  for (const [box, title] of inside.titles) layout.titles.set(box, title);
  for (const [box, diagram] of inside.diagrams) layout.diagrams.set(box, diagram);
}

function rectOf(text: string, turned = (point: Point) => point): Rect {
  const numbers = text.split(",").map(Number);
  const [[x0, y0], [x1, y1]] = [0, 2].map((at) => turned([numbers[at], numbers[at + 1]]));
  return {
    x: Math.min(x0, x1),
    y: Math.min(y0, y1),
    width: Math.abs(x1 - x0),
    height: Math.abs(y1 - y0),
  };
}
