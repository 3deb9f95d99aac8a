// The text on boxes and arrows, measured in the font that draws it. It follows jpviz/_output/dot.py.
import { entry } from "../model/collections";
import type { Theme } from "../model/data";
import type { Arrow, Box } from "../view/diagram";
import { shorten } from "../view/format";

export const FONT = "Helvetica,Arial,sans-serif";
export const GAP = 6;
const [LARGE, SMALL] = [13, 11];
const LONGEST = 120;
/** From this step of the heat scale on, dim text is hard to read. */
const HOT = 3;

export interface Run {
  part: string;
  text: string;
  size: number;
  bold: boolean;
  colour: string;
}

export interface Words {
  lines: { runs: Run[]; height: number }[];
  width: number;
  height: number;
}

const ruler = document.createElement("canvas").getContext("2d")!;
const widths = new Map<string, number>();

export function widthOf({ text, size, bold }: Pick<Run, "text" | "size" | "bold">): number {
  const font = `${bold ? "bold " : ""}${size}px ${FONT}`;
  return entry(widths, font + text, () => {
    ruler.font = font;
    return ruler.measureText(text).width;
  });
}

function run(part: string, text: string, colour: string, bold = false, size = SMALL): Run {
  return { part, text: shorten(text, part === "badge" ? 60 : LONGEST), size, bold, colour };
}

function measured(...given: Run[][]): Words {
  const rows = given.map((runs) => runs.filter(({ text }) => text)).filter((runs) => runs.length);
  const lines = rows.map((runs) => ({
    runs,
    height: Math.max(...runs.map(({ size }) => size)) + 3,
  }));
  return {
    lines,
    width: Math.max(
      0,
      ...rows.map((runs) => runs.reduce((sum, next) => sum + GAP + widthOf(next), -GAP)),
    ),
    height: lines.reduce((sum, { height }) => sum + height, 0),
  };
}

export function isSmall({ item }: Box): boolean {
  return item.card.kind === "port" || item.card.kind === "literal";
}

export function boxWords(box: Box, theme: Theme): Words {
  const { look, paint } = box;
  const { kind, framed } = box.item.card;
  if (box.role === "tag")
    return measured([
      run("title", box.title, look === "input" ? theme.looks.input.line : theme.dim),
    ]);
  const isPlain = (kind === "op" || isSmall(box) || look === "library") && look !== "collective";
  const title = run("title", box.title, theme.ink, !isPlain, isSmall(box) ? SMALL : LARGE);
  const dim = box.role === "node" && theme.heat.indexOf(paint.fill) >= HOT ? theme.ink : theme.dim;
  const [detail, holds] = [run("detail", box.detail, dim), run("holds", box.holds, dim)];
  const figure = run("figure", paint.figure, theme.ink);
  const badge = run(
    "badge",
    paint.badge,
    theme.marks[paint.mark] ?? theme.dim,
    Boolean(paint.mark),
  );
  if (box.role === "outline") {
    return measured([
      framed ? { ...title, bold: true } : run("title", box.title, theme.dim, true),
      detail,
      figure,
      badge,
    ]);
  }
  const isOneLine = look === "library" || kind === "port";
  return measured(
    ...(isOneLine ? [[title, detail, holds]] : [[title, detail], [holds]]),
    [figure],
    [badge],
  );
}

export function arrowWords({ mark, name, detail }: Arrow, theme: Theme): Words {
  return measured([
    run("mark", mark, theme.dim, true),
    run("name", name, theme.ink),
    run("detail", detail, theme.dim),
  ]);
}
