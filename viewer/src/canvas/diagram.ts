// A level as it is now shown: its boxes with their items and paints, less what closed frames hide.
import { distinct } from "../model/collections";
import { NONE } from "../model/data";
import type { ArrowFace, Face, Faces, Fonts, Level, Paint } from "../model/data";
import type { IsOpen, Item } from "../model/items";
import type { Levels } from "../model/levels";
import type { Overlay } from "../model/overlay";
import { measured } from "./words";
import type { Words } from "./words";

export interface Box {
  /** In its level. */
  position: number;
  face: Face;
  words: Words;
  item?: Item;
  paint?: Paint;
  /** The outline of the same level that it is in. */
  parent?: Box;
  standsFor?: Box;
  /** For an opened node: its own level, which is laid out alone. */
  inside?: Diagram;
}

export interface End {
  /** The node at which it is laid out. */
  node: Box;
  /** An outline at whose border it stops. */
  border?: Box;
  /** Every node that it comes from, or goes to. For a tag, that is the one that it stands for. */
  boxes: Box[];
}

export interface Arrow {
  source: End;
  target: End;
  face: ArrowFace;
  words: Words;
}

export interface Diagram {
  owner: Item;
  /** Each outline comes before the boxes in it. */
  boxes: Box[];
  arrows: Arrow[];
  rows: Box[][];
  turns: boolean;
  hints: string;
}

export interface View {
  isOpen: IsOpen;
  /** Whether an outline shows its item's own level, in place of what the first picture has. */
  isPlain: IsOpen;
  overlay: Overlay;
  fonts: Fonts;
  levels(): Promise<Levels>;
}

export async function diagramOf(
  owner: Item,
  level: Level,
  faces: Faces,
  view: View,
): Promise<Diagram> {
  const [given, , rowsGiven, turns, hints] = level;
  /** By position: the box, or the closed or opened one that hides it. */
  const shown: Box[] = [];
  for (const [position, [number, around, , route, closed]] of given.entries()) {
    const item = route ? owner.along(route) : undefined;
    let parent = shown[around] as Box | undefined;
    // An input may be drawn beside its reader, in a frame that it is no part of.
    while (parent && hides(parent) && item && !parent.item!.holds(item)) parent = parent.parent;
    const isNode = closed !== NONE && (!view.isOpen(item!) || view.isPlain(item!));
    const face = faces.boxes[isNode ? closed : number];
    if (parent && hides(parent)) {
      shown.push(parent);
    } else if (item && face.role === "node" && view.isOpen(item)) {
      const levels = await view.levels();
      const inside = await diagramOf(item, levels.of(item), levels.faces, view);
      shown.push({ ...boxOf(position, opened(face), item, view), parent, inside });
    } else {
      shown.push({ ...boxOf(position, face, item, view), parent });
    }
  }
  const isKept = (at: number) => shown[at].position === at;
  for (const [at, [, , standsFor]] of given.entries())
    if (isKept(at)) shown[at].standsFor = shown[standsFor];
  const arrows = arrowsOf(level, faces, shown, view.fonts);
  const used = new Set(arrows.flatMap(({ source, target }) => [source.node, target.node]));
  const boxes = new Set(shown.filter((box) => box.face.role !== "tag" || used.has(box)));
  const rows = rowsGiven.map((row) =>
    row.filter((at) => isKept(at) && boxes.has(shown[at])).map((at) => shown[at]),
  );
  return { owner, boxes: [...boxes], arrows, rows, turns, hints };
}

/** Whether a frame has become one box, in place of those that were in it. */
function hides(frame: Box): boolean {
  return frame.face.role !== "outline" || frame.inside !== undefined;
}

/** Arrows that a closed frame gives the same ends become one. */
function arrowsOf([given, written]: Level, faces: Faces, shown: Box[], fonts: Fonts): Arrow[] {
  const isKept = (at: number) => shown[at].position === at;
  const endOf = ([node, border = NONE, ...others]: number[]): End => {
    // A tag that is hidden gives way to what it stands for.
    const standsFor = given[node][2];
    const at = isKept(node) || standsFor === NONE ? node : standsFor;
    const boxes = distinct([at, ...others].map((each) => shown[each].standsFor ?? shown[each]));
    const isOutline =
      border !== NONE &&
      isKept(border) &&
      shown[border].face.role === "outline" &&
      !shown[border].inside;
    return { node: shown[at], border: isOutline ? shown[border] : undefined, boxes };
  };
  const arrows = new Map<string, Arrow>();
  for (const [at, [number, from, to]] of written.entries()) {
    const [source, target, face] = [endOf(from), endOf(to), faces.arrows[number]];
    const isMerged = ![from[0], to[0], given[from[0]][2]].every((n) => n === NONE || isKept(n));
    const isInvisible = face.stroke[0] === "invis";
    if (isMerged && (isInvisible || source.boxes[0] === target.node)) continue;
    const key = isMerged ? `${source.boxes[0].position} ${target.node.position}` : `${at}`;
    // The words of one of several would be true of that one only.
    const known = arrows.get(key);
    if (known) known.words = measured([], fonts);
    else arrows.set(key, { source, target, face, words: measured([face.label], fonts) });
  }
  return [...arrows.values()];
}

/** An opened node is an outline, with the node's first line as its title. */
function opened(face: Face): Face {
  const lines = face.lines.filter((line, at) => at === 0 || line[0][1] === "code");
  return { ...face, role: "outline", lines, stroke: [face.stroke[0], 1, ""] };
}

function boxOf(position: number, face: Face, item: Item | undefined, view: View): Box {
  const paint = item && view.overlay.paint(item);
  if (face.role !== "outline") {
    const words = measured([...face.lines, ...(paint?.lines ?? [])], view.fonts);
    return { position, face, item, words, paint };
  }
  // An open group keeps its figure. Its marks are on the boxes inside it.
  const [title = [], ...rest] = face.lines;
  const lines = [[...title, ...(paint?.figure ? paint.lines[0] : [])], ...rest];
  return { position, face, item, words: measured(lines, view.fonts) };
}
