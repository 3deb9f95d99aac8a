// An overlay's plot. Pointing at it says what is there, and a click shows that operation.
import { html, svg } from "../dom";
import type { Plot, PlotPoint } from "../model/data";
import { itemAt } from "../model/items";
import type { Item } from "../model/items";
import type { Viewer } from "../viewer";
import { groupsAround, whereIs } from "./parts";

const [WIDTH, HEIGHT] = [390, 170];
const [LEFT, RIGHT, TOP, BOTTOM] = [70, 384, 20, 140];
const LETTER_WIDTH = 5.2;
/** The style sheet has this many colours and dashes. */
const KINDS = 6;

const xOf = (share: number) => +(LEFT + share * (RIGHT - LEFT)).toFixed(1);
const yOf = (share: number) => +(BOTTOM - share * (BOTTOM - TOP)).toFixed(1);

export function plotOf(viewer: Viewer, { title, axes, curves, overProgram }: Plot): HTMLElement {
  const { top } = viewer.program;
  const marked = curves.filter(({ joined }) => !joined);
  const points = (marked.length ? marked : curves).flatMap((curve) => curve.points);
  const highest = points.reduce((best, [, y], at) => (y > points[best][1] ? at : best), 0);
  const cursor = svg("circle", { class: "cursor", r: 4 });
  const caption = html("figcaption", { "aria-live": "polite" });
  let current = highest;
  const pointAt = (at: number) => {
    const [x, y, text, place] = points[(current = Math.max(0, Math.min(points.length - 1, at)))];
    const item = itemAt(top, place);
    const where = item ? ` at ${[whereIs(item), item.card.title].filter(Boolean).join(" › ")}` : "";
    cursor.setAttribute("transform", `translate(${xOf(x)} ${yOf(y)})`);
    caption.textContent = `${overProgram && current === highest ? "Peak " : ""}${text}${where}`;
  };
  const follow = ({ clientX, clientY }: MouseEvent) => {
    const { left, top: above, width } = plot.getBoundingClientRect();
    const [x, y] = [clientX - left, clientY - above].map((pixels) => (pixels * WIDTH) / width);
    const far = (p: PlotPoint) => Math.hypot(xOf(p[0]) - x, overProgram ? 0 : yOf(p[1]) - y);
    pointAt(points.reduce((best, point, at) => (far(point) < far(points[best]) ? at : best), 0));
  };
  const choose = () => void viewer.revealPlace(points[current][3]);
  const [across, up] = axes;
  const plot: SVGSVGElement = svg(
    "svg",
    {
      viewBox: `0 0 ${WIDTH} ${HEIGHT}`,
      tabindex: 0,
      role: "application",
      "aria-label": `${title}. The left and right arrows move between points, and Enter shows one.`,
      pointermove: follow,
      pointerleave: () => pointAt(highest),
      click: (event: MouseEvent) => (follow(event), choose()),
      keydown: ({ key }: KeyboardEvent) =>
        key === "Enter"
          ? choose()
          : pointAt(current + +(key === "ArrowRight") - +(key === "ArrowLeft")),
    },
    ...up.ticks.flatMap(([at, text]) => [
      svg("path", { class: "rule", d: `M${LEFT} ${yOf(at)}H${RIGHT}` }),
      svg("text", { x: LEFT - 4, y: yOf(at) + 3, "text-anchor": "end" }, text),
    ]),
    ...across.ticks.map(([at, text]) =>
      svg("text", { x: xOf(at), y: BOTTOM + 13, "text-anchor": at > 0.9 ? "end" : "middle" }, text),
    ),
    svg("text", { y: 9 }, up.title),
    svg("text", { x: RIGHT, y: HEIGHT - 3, "text-anchor": "end" }, across.title),
    ...curves.map(({ joined, points: own }, at) => {
      const steps = own.map(([x, y]) => `${xOf(x)} ${yOf(y)}`);
      const d = joined && own.length > 1 ? `M${steps.join("L")}` : `M${steps.join("h0M")}h0`;
      return svg("path", { class: `${d.endsWith("h0") ? "marks" : "curve"} kind${at % KINDS}`, d });
    }),
    ...(overProgram ? stretches(points.map(([, , , place]) => itemAt(top, place))) : []),
    cursor,
  );
  pointAt(highest);
  const key = curves.map(({ name }, at) => html("span", { class: `kind${at % KINDS}` }, name));
  return html(
    "figure",
    { class: "plot" },
    plot,
    curves.length > 1 && html("p", { class: "key" }, ...key),
    caption,
  );
}

/** Names the outermost groups that tell the points apart: forward, backward, the optimiser. */
function stretches(items: (Item | undefined)[]): SVGElement[] {
  const ways = items.map((item) => (item ? [...groupsAround(item), item] : []));
  let depth = 0;
  while (ways.every((way) => way[depth + 1] && way[depth] === ways[0][depth])) depth++;
  const groups = ways.map((way) => way[depth]);
  return groups.flatMap((group, first) => {
    if (!group || group === groups[first - 1]) return [];
    const x = xOf(first / groups.length);
    const width = xOf((groups.lastIndexOf(group) + 1) / groups.length) - x;
    const letters = Math.floor((width - 6) / LETTER_WIDTH);
    if (letters < 4) return [];
    const name = `${group.card.title} ${group.phase}`.trim();
    const text = name.length > letters && group.phase ? group.phase : name;
    return [
      svg("rect", { x: x + 0.5, y: BOTTOM + 3, width: width - 1, height: 16, rx: 3 }),
      svg(
        "text",
        { x: x + width / 2, y: BOTTOM + 14.5, "text-anchor": "middle" },
        text.length > letters ? `${text.slice(0, letters - 1)}…` : text,
      ),
    ];
  });
}
