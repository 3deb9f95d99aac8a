// Measuring lines of text in the fonts that draw them.
import { entry } from "../model/collections";
import type { Fonts, Line } from "../model/data";

export const GAP = 6;
const LEADING = 3;

export interface Words {
  lines: { runs: Line; height: number }[];
  width: number;
  height: number;
}

const ruler = document.createElement("canvas").getContext("2d")!;
const widths = new Map<string, number>();

export function widthOf(text: string, [size, bold, family]: Fonts[string]): number {
  const font = `${bold ? "bold " : ""}${size}px ${family}`;
  return entry(widths, `${font}\n${text}`, () => {
    ruler.font = font;
    return ruler.measureText(text).width;
  });
}

export function measured(given: Line[], fonts: Fonts): Words {
  const lines = given
    .filter((runs) => runs.length)
    .map((runs) => ({ runs, height: Math.max(...runs.map(([, s]) => fonts[s][0])) + LEADING }));
  const widest = lines.map(({ runs }) =>
    runs.reduce((sum, [text, style]) => sum + GAP + widthOf(text, fonts[style]), -GAP),
  );
  return {
    lines,
    width: Math.max(0, ...widest),
    height: lines.reduce((sum, { height }) => sum + height, 0),
  };
}

export function plainText({ lines }: Words): string {
  return lines.flatMap(({ runs }) => runs.map(([text]) => text)).join(", ");
}
