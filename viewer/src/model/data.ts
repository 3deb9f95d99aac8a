// The sections of the page, as jpviz/_output/viewer writes them. Python has decided every word,
// colour and layout hint in them.

/** Columns of integers, each stored as the differences between its rows. */
export type Packed<Name extends string> = Record<Name, number[]>;
export type Table<Name extends string> = Record<Name, Int32Array>;
export type PackedLists = Packed<"ends" | "items">;
export const NONE = -1;

// The types from here to `Level` are those of jpviz/_view/theme.py and diagram.py.

export interface Theme extends Record<"paper" | "ink" | "dim", string> {
  looks: Record<string, [line: string, fill: string, frameLine: string, frameFill: string]>;
  edges: Record<string, string>;
  marks: Record<string, string>;
  fills: Record<string, string>;
}

export type Fonts = Record<string, [size: number, bold: boolean, family: string]>;
export type Line = [text: string, style: string][];
export type Stroke = [dash: string, width: number, shape: string];

/** How a box looks. Equal boxes share one. */
export interface Face {
  /** A port is where a value crosses the border of an opened node. */
  role: "node" | "outline" | "tag" | "port";
  classes: string;
  look: string;
  lines: Line[];
  stroke: Stroke;
  width: number;
  titleBelow: boolean;
}

export interface ArrowFace {
  classes: string;
  look: string;
  label: Line;
  stroke: Stroke;

  /** Graphviz attributes. */
  hints: string;
}

export type BoxData = [
  face: number,
  /** The outline that it is in, and the box that a tag stands for. */
  parent: number,
  standsFor: number,
  /** The positions of the children that lead from the level's card to its own. */
  route: number[] | null,
  /** For an outline that can be closed: its face then. */
  closed: number,
];

/** Each end is a node; an outline, if the arrow stops at its border; and more nodes inside that. */
export type ArrowData = [face: number, source: number[], target: number[]];

/** The first picture, or the inside of a card. */
export type Level = [
  boxes: BoxData[],
  arrows: ArrowData[],
  /** Boxes that are level with each other. */
  rows: number[][],
  /** Some arrows point up, and the rows hold every node from top to bottom. */
  turns: boolean,
  hints: string,
];

export interface Faces {
  boxes: Face[];
  arrows: ArrowFace[];
}

export type Finding = Record<"kind" | "message" | "source" | "remedy" | "place", string>;

export interface Start {
  title: string;
  subtitle: string;
  remarks: string[];
  statics: [string, string][];
  picture: Level;
  faces: Faces;
  /** The nodes of the first picture that stand for several items: the position of each under the top, and their routes. */
  joined: [position: number, members: number[][]][];
  fonts: Fonts;
  themes: Record<"light" | "dark", Theme>;
  /** Null to follow the system or the notebook. */
  dark: boolean | null;
  across: boolean;
  open: string[];
  /** The keyword arguments that chose the cards, as Python text. */
  options: string[];
  focus: string | null;
  /** If the first picture needs `opened`: the entries of that which are not simply ids. */
  reopened: string[] | null;
  overlays: Record<"name" | "title" | "summary", string>[];
  colouring: string;
  findings: Finding[];
}

// prettier-ignore
export type CardColumn =
  | "key" | "kind" | "title" | "detail" | "alias" | "subkind" | "phase" | "home" | "start" | "stop"
  | "index" | "body" | "frame" | "inline" | "named" | "place" | "first" | "children";

/** Text is an index into `strings`. */
export interface SceneData {
  /** Body by body; in each, a card comes before its children. The last run holds the roots. */
  cards: Packed<CardColumn>;
  /** Where the cards of each body start. */
  starts: number[];
  /** For inputs, outputs and constants: their positions. */
  leaves: PackedLists;
  strings: string[];
}

export interface LevelsData {
  faces: Faces;
  levels: Level[];
  /** By card: its level, and the card of its derivative or of its forward work. */
  cards: Packed<"level" | "mirror">;
  /** By card: the values that cross its border, and the position of each one's port. */
  values: PackedLists;
  ports: PackedLists;
}

export interface DetailsData {
  /** Body by body. */
  ops: Packed<"primitive" | "params" | "effects" | "frame" | "regions">;
  operands: PackedLists;
  results: PackedLists;
  params: [string, string][][];
  /** Where each body's operations and values start. */
  bodies: Packed<"ops" | "values">;
  inputs: PackedLists;
  outputs: PackedLists;
  consts: PackedLists;
  /** By region: the operand behind each input of its body, and the result that each output is. */
  inputSlots: PackedLists;
  outputSlots: PackedLists;
  values: Packed<"name" | "type" | "literal">;
  types: [text: string, dtype: string, shape: string][];
  frames: Packed<"file" | "line" | "name" | "caller" | "library">;
  sources: [file: string, lines: [number, string][]][];
  leaves: Record<"input" | "output", string[]>;
  strings: string[];
}

/** What an overlay and the findings add to a closed card. */
export interface Paint {
  lines: Line[];
  fill: string | null;
  pen: number;
  figure: string;
  amount: number;
  mark: string;
  text: string;
}

/** Coordinates run from 0 to 1. */
export interface Plot {
  title: string;
  axes: { title: string; ticks: [at: number, text: string][] }[];
  curves: { name: string; joined: boolean; points: PlotPoint[] }[];
  /** Its points follow the order of execution. */
  overProgram: boolean;
}
export type PlotPoint = [x: number, y: number, caption: string, place: string];

/** A row leads to a place, or else to a search. */
export type Row = [cells: string[], place: string, query: string, keys: (number | null)[]];

export interface TableData {
  title: string;
  columns: string[];
  rows: Row[];
}

export interface OverlayData {
  title: string;
  summary: string;
  method: string;
  legend: [fill: string, meaning: string][];
  tables: TableData[];
  plots: Plot[];
  paints: Paint[];
  /** Calls of bodies, the roots' first: each card's paint, and the call that each region is. */
  calls: [paints: number[], inner: [card: number, call: number][]][];
}

export async function sectionText(name: string): Promise<string> {
  try {
    const binary = atob(document.getElementById(`data-${name}`)!.textContent);
    const bytes = new Uint8Array(binary.length);
    for (let at = 0; at < bytes.length; at++) bytes[at] = binary.charCodeAt(at);
    const packed = new Response(bytes).body!;
    return await new Response(packed.pipeThrough(new DecompressionStream("gzip"))).text();
  } catch (cause) {
    throw new Error("the file is cut short or damaged; save it again", { cause });
  }
}

export async function section<T>(name: string): Promise<T> {
  return JSON.parse(await sectionText(name));
}

export function unpack<Name extends string>(packed: Packed<Name>): Table<Name> {
  const entries = Object.entries<number[]>(packed).map(([name, differences]) => {
    const column = new Int32Array(differences.length);
    for (let at = 0, sum = 0; at < column.length; at++) column[at] = sum += differences[at];
    return [name, column];
  });
  return Object.fromEntries(entries);
}

export type Lists = (row: number) => Int32Array;

export function unpackLists(packed: PackedLists): Lists {
  const { ends, items } = unpack(packed);
  return (row) => items.subarray(row ? ends[row - 1] : 0, ends[row]);
}
