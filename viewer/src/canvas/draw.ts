// A laid-out picture as SVG.
import { svg } from "../dom";
import type { Start, Stroke, Theme } from "../model/data";
import type { Arrow, Box } from "./diagram";
import type { Layout, Point, Rect, Route } from "./layout";
import { GAP } from "./words";
import type { Words } from "./words";

const DASHES: Record<string, string> = { dashed: "5 3", dotted: "1.5 3" };
const RADIUS = 9;
const HEAD = 6;
/** Runs and lines have spaces between them, for screen readers and for copying. */
const SPACE = 2.5;

export interface Drawing {
  element: SVGGElement;
  boxes: Map<Box, SVGGElement>;
  arrows: Map<Arrow, SVGGElement>;
}

export class Pen {
  readonly theme: Theme;

  constructor(
    readonly start: Start,
    readonly isDark: boolean,
  ) {
    this.theme = start.themes[isDark ? "dark" : "light"];
  }

  draw({ rects, routes, titles }: Layout): Drawing {
    const boxes = new Map(
      [...rects].map(([box, rect]) => [box, this.box(box, rect, titles.get(box))]),
    );
    const arrows = new Map([...routes].map(([arrow, route]) => [arrow, this.arrow(arrow, route)]));
    // An outline's fill lies under the arrows, and its title over them.
    const grounds = [...rects].flatMap(([{ face }, rect]) =>
      face.role === "outline" ? { ...rect, fill: this.theme.looks[face.look][3] } : [],
    );
    const labels = [...routes].flatMap(([{ words }, { label }]) =>
      label ? this.label(words, label, grounds) : [],
    );
    const element = svg(
      "g",
      {},
      svg(
        "g",
        { class: "grounds", "aria-hidden": "true" },
        ...grounds.map((ground) => svg("rect", { ...ground, rx: RADIUS })),
      ),
      svg("g", { class: "arrows", "aria-hidden": "true" }, ...arrows.values()),
      svg("g", {}, ...boxes.values()),
      svg("g", { class: "labels", "aria-hidden": "true" }, ...labels),
    );
    return { element, boxes, arrows };
  }

  private text({ lines }: Words, x: number, top: number, fill: string, anchor = "middle") {
    return lines.flatMap(({ runs, height }) => {
      const spans = runs.map(([text, style], at) => {
        const [size, bold, family] = this.start.fonts[style];
        const font = { "font-family": family, "font-size": size, "font-weight": bold && "bold" };
        return svg(
          "tspan",
          { class: style, dx: at > 0 && GAP - SPACE, ...font },
          at ? ` ${text}` : text,
        );
      });
      top += height;
      const place = { x: round(x), y: round(top - 3.5), "text-anchor": anchor };
      return [svg("text", { ...place, fill }, ...spans), " "];
    });
  }

  private box(box: Box, rect: Rect, title: Point | undefined): SVGGElement {
    const { face, words, paint, item } = box;
    const [width, height] = [round(rect.width), round(rect.height)];
    const canToggle = item?.canToggle;
    const ink = face.stroke[2] === "bare" ? this.theme.dim : this.theme.ink;
    const roles = item
      ? {
          id: `box-${item.id}`,
          role: "treeitem",

          "aria-level": item.ancestors.filter((above) => above.canToggle).length + 1,
          "aria-expanded": canToggle && `${face.role === "outline"}`,
        }
      : { "aria-hidden": "true" };
    return svg(
      "g",
      {
        class: `${face.role} ${face.classes}`,
        "data-id": item?.id,
        "data-mark": paint?.mark || false,
        transform: `translate(${round(rect.x)} ${round(rect.y)})`,
        ...roles,
      },
      paint?.text && svg("title", {}, paint.text),
      ...this.shapes(box, width, height),
      // An arrow that a title cannot dodge passes behind it.
      title &&
        svg("rect", {
          x: round(title[0] - 2),
          y: round(title[1]),
          width: round(words.width + 4),
          height: words.height,
          fill: this.theme.looks[face.look][3],
        }),
      ...(title
        ? this.text(words, ...title, ink, "start")
        : this.text(words, width / 2, (height - words.height) / 2, ink)),
      canToggle && this.toggle(box),
    );
  }

  private shapes({ face, paint }: Box, width: number, height: number): SVGElement[] {
    const { looks, marks, fills, paper } = this.theme;
    const [line, fill, frameLine] = looks[face.look];
    const [, , shape] = face.stroke;
    const outer = { class: "shape", width, height };
    if (shape === "bare") return [svg("rect", { ...outer, rx: 4, fill: "none" })];
    if (face.role === "outline")
      return [
        svg("rect", { ...outer, rx: RADIUS, fill: "none", ...lineOf(face.stroke, frameLine) }),
      ];
    const stroke = lineOf(face.stroke, marks[paint?.mark ?? ""] ?? line, paint?.pen);
    const rx = shape === "square" ? 0 : Math.min(RADIUS, height / 3);
    const inner = { rx, fill: fills[paint?.fill ?? ""] ?? fill, ...stroke };
    if (shape !== "double") return [svg("rect", { ...outer, ...inner })];
    return [
      svg("rect", { ...outer, rx: rx + 3, fill: paper, ...stroke }),
      svg("rect", { x: 4, y: 4, width: width - 8, height: height - 8, ...inner }),
    ];
  }

  /** At the corner that stays put, so that a second click undoes the first. */
  private toggle({ face }: Box): SVGGElement {
    const { paper, dim } = this.theme;
    const isOpen = face.role === "outline";
    return svg(
      "g",
      { class: "toggle", transform: "translate(1.5 1.5)", stroke: dim },
      svg("title", {}, isOpen ? "Close" : "Open"),
      svg("circle", { class: "reach", r: 10, fill: "transparent", stroke: "none" }),
      svg("circle", { r: 5, fill: paper, "stroke-width": 0.7 }),
      svg("path", { d: isOpen ? "M-2.7 0h5.4" : "M-2.7 0h5.4M0-2.7v5.4", "stroke-width": 1.1 }),
    );
  }

  private arrow({ source, target, face }: Arrow, { points, tip }: Route) {
    const { edges, paper } = this.theme;
    const line = lineOf(face.stroke, edges[face.look]);
    const [start, ...rest] = points.map((point) => point.map(round));
    return svg(
      "g",
      {
        class: `arrow ${face.classes}`,
        "data-source": source.boxes[0].item?.id,
        "data-target": target.boxes[0].item?.id,
      },
      svg("path", { d: `M${start}C${rest.join(" ")}`, fill: "none", ...line }),
      svg("polygon", {
        points: head(points, tip).join(" "),
        stroke: line.stroke,
        fill: face.stroke[2] === "hollow" ? paper : line.stroke,
      }),
    );
  }

  /** Outlines and other arrows pass behind an arrow's words. */
  private label(words: Words, [x, y]: Point, grounds: (Rect & { fill: string })[]) {
    const [width, height] = [round(words.width + 2), words.height];
    const corner = { x: round(x - width / 2), y: round(y - height / 2) };
    const under = grounds.findLast(
      (at) => at.x < x && x < at.x + at.width && at.y < y && y < at.y + at.height,
    );
    return [
      svg("rect", { ...corner, width, height, fill: under?.fill ?? this.theme.paper }),
      ...this.text(words, x, corner.y, this.theme.dim),
    ];
  }
}

function lineOf([dash, width]: Stroke, stroke: string, least = 0) {
  return { stroke, "stroke-width": Math.max(width, least), "stroke-dasharray": DASHES[dash] };
}

/** Graphviz leaves no room for it on some arrows that stop at an outline. */
function head(points: Point[], tip: Point): number[][] {
  const length = ([x, y]: Point) => Math.hypot(tip[0] - x, tip[1] - y);
  const from = points.findLast((point) => length(point) > HEAD / 2) ?? points[0];
  const [dx, dy] = [0, 1].map((axis) => (from[axis] - tip[axis]) / (length(from) || 1));
  const back = Math.max(HEAD, length(points.at(-1)!));
  const corner = (side: number) => [tip[0] + back * dx - side * dy, tip[1] + back * dy + side * dx];
  return [tip, corner(2.4), corner(-2.4)].map((point) => point.map(round));
}

function round(length: number): number {
  return Math.round(length * 10) / 10;
}
