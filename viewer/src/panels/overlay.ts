// The chosen overlay: its answer, plots, ranking, tables and method. And the findings.
import { fill, html } from "../dom";
import type { Child } from "../dom";
import type { Item } from "../model/items";
import type { Viewer } from "../viewer";
import { few, prose, row, small, titled, whereIs } from "./parts";
import { plotOf } from "./plot";
import { excerpt } from "./source";
import { tableOf } from "./table";

export function overlayPanel(viewer: Viewer): Child[] {
  const data = viewer.colouring ? viewer.overlay?.data : undefined;
  if (!data) return [overlayChoices(viewer)];
  return [
    html("h2", {}, data.title),
    html("p", { class: "summary" }, data.summary),
    ...data.plots.map((plot) => titled(plot.title, plotOf(viewer, plot))),
    html("div", { class: "ranking" }),
    ...data.tables.map((table) => titled(table.title, tableOf(viewer, table))),
    titled("Method", data.method && html("p", { class: "remark" }, data.method)),
  ];
}

/** The picture that each ranking was made for. */
const ranked = new WeakMap<Element, object>();

/** The one part of the panel that depends on what is open. */
export function updateRanking(viewer: Viewer, panel: Element): void {
  const { overlay, canvas, pen } = viewer;
  const element = panel.querySelector(".ranking");
  if (!element || !overlay || !canvas.picture || ranked.get(element) === canvas.picture) return;
  ranked.set(element, canvas.picture);
  const amount = (item: Item) => overlay.paint(item).amount;
  const nodes = canvas.picture.nodes.map(([item]) => item).filter(amount);
  nodes.sort((a, b) => amount(b) - amount(a));
  const show = (item: Item) => {
    const { fill: colour, figure } = overlay.paint(item);
    const entry = row([item.card.title, small(whereIs(item))], figure, () => viewer.reveal(item));
    entry.classList.add("ranked");
    entry.style.setProperty("--share", `${(100 * amount(item)) / amount(nodes[0])}%`);
    if (colour) entry.style.setProperty("--bar", pen.theme.fills[colour]);
    entry.addEventListener("dblclick", () => void viewer.toggle(item));
    return entry;
  };
  fill(element, titled("Largest in this view", ...few(nodes, show, 8)));
}

export async function findingsPanel(viewer: Viewer): Promise<Child[]> {
  const { program } = viewer;
  const details = await program.details();
  return few(program.start.findings, ({ kind, message, source, remedy, place }) => {
    const frame = details.frames.find(({ file, line }) => `${file}:${line}` === source);
    return html(
      "div",
      { class: "finding" },
      html(
        "button",
        { click: () => void viewer.revealPlace(place) },
        html("b", {}, kind),
        small(source),
        ...prose(message),
        remedy && html("span", { class: "prose dim" }, remedy),
      ),
      frame && excerpt(viewer, details, frame, 1),
    );
  });
}

export function overlayChoices(viewer: Viewer): Child {
  const rows = viewer.program.start.overlays.map(({ name, title, summary }) =>
    html(
      "button",
      { class: "choice", click: () => void viewer.colourBy(name) },
      html("b", {}, title),
      small(summary),
    ),
  );
  return titled("Colour by", ...rows);
}
