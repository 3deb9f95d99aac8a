// The sections of the page, as jpviz/_output/viewer writes them.

/** Columns of integers, each stored as the differences between its rows. */
export type Packed<Name extends string> = Record<Name, number[]>;
export type Table<Name extends string> = Record<Name, Int32Array>;
export type PackedLists = Packed<"ends" | "items">;
export const NONE = -1;

export interface Look {
  line: string;
  fill: string;
  frame_line: string;
  frame_fill: string;
}

export interface Theme {
  ink: string;
  dim: string;
  faint: string;
  looks: Record<string, Look>;
  edges: Record<string, string>;
  /** The strongest first. */
  marks: Record<string, string>;
  heat: string[];
  steps: number[];
  unpainted: string;
  unknown: string;
}

export type Finding = Record<"kind" | "message" | "source" | "remedy" | "place", string>;

export interface Start {
  title: string;
  subtitle: string;
  statics: [string, string][];
  types: boolean;
  open: string[];
  focus: string;
  /** The most nodes that the first picture may have. */
  limit: number | null;
  overlays: Record<"name" | "title" | "summary", string>[];
  /** The overlays whose notes show under any colouring. */
  noted: string[];
  colouring: string;
  findings: Finding[];
  theme: Theme;
}

// prettier-ignore
export type CardColumn =
  | "key" | "kind" | "title" | "look" | "detail" | "holds" | "subkind" | "phase" | "origin" | "marks"
  | "home" | "start" | "stop" | "count" | "index" | "body" | "frame" | "inline" | "framed" | "opens"
  | "first" | "children" | "border";
export type WireColumn = "source" | "sourceSlot" | "target" | "targetSlot" | "kind" | "value";

/** Text is an index into `strings`. A slot that is text is -1 less its index. */
export interface SceneData {
  /** Body by body, and then the roots; in each, a card comes before its children. */
  cards: Packed<CardColumn>;
  leaves: PackedLists;
  /** The cards at the top of each body, and then the roots. */
  tops: Packed<"first" | "count">;
  wires: Packed<WireColumn>;
  /** The wires of each body, and then those of each holder's border. */
  runs: Packed<"start" | "stop">;
  /** How many equations each has, and where its values start. */
  bodies: Packed<"ops" | "values">;
  inputs: PackedLists;
  outputs: PackedLists;
  values: Packed<"name" | "type" | "literal">;
  types: [text: number, bytes: number | null][];
  strings: string[];
}

export interface DetailsData {
  /** Body by body. */
  ops: Packed<"primitive" | "params" | "effects" | "frame">;
  operands: PackedLists;
  results: PackedLists;
  params: [string, string][][];
  frames: Packed<"file" | "line" | "name" | "caller" | "library">;
  sources: [file: string, lines: [number, string][]][];
  inputs: string[];
  outputs: string[];
  strings: string[];
}

export type Note = Record<"text" | "badge" | "mark", string>;
export type ByPlace<T> = [places: string[], facts: T[]];

export interface OverlayData {
  title: string;
  summary: string;
  method: string;
  unit: string;
  combine: "sum" | "max";
  total: number;
  legend: [colour: string, meaning: string][];
  colours: [category: string, colour: string][];
  amounts: ByPlace<number | null>;
  categories: ByPlace<string>;
  /** Indices into `texts`. */
  notes: ByPlace<number>;
  texts: Note[];
  /** Their colour would compete with the overlay's. */
  fadesResiduals: boolean;
  partial: string[];
  trips: [place: string, length: number][];
  tables: { title: string; columns: string[]; rows: [cells: string[], place: string][] }[];
  series: [place: string, amount: number][];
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
