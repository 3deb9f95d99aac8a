// Everything about the selected item.
import { fill, html } from "../dom";
import type { Child } from "../dom";
import { counted } from "../format";
import { distinct } from "../model/collections";
import type { Direction, Link } from "../model/dataflow";
import type { Details, Frame, Value } from "../model/details";
import type { Item } from "../model/items";
import type { Navigation } from "../navigation";
import type { Viewer } from "../viewer";
import { overlayChoices } from "./overlay";
import { breakable, few, prose, row, small, titled, whereIs } from "./parts";
import { excerpt } from "./source";

const MOST_FRAMES = 8;

export async function inspectorPanel(viewer: Viewer, navigation: Navigation): Promise<Child[]> {
  const { selected: item, program, canvas, overlay } = viewer;
  if (!item || !canvas.picture || !overlay) return overview(viewer);
  const [details, levels] = await Promise.all([program.details(), program.levels()]);
  const { card } = item;
  const equation = card.isEquation ? details.equation(item) : undefined;
  const { text, mark } = overlay.paint(item);
  const ends = async (direction: Direction) => {
    const show = (link: Link) => linkRow(viewer, link, () => navigation.go(item, link, direction));
    return few(await navigation.links(item, direction), show, 6);
  };
  const groupKind = card.subkind === "primitive" ? "JAX function" : card.subkind;
  const kind = equation?.primitive ?? (card.kind === "group" ? groupKind : card.kind);
  const frame = canvas.picture.frameAround(item);
  const button = (label: string, click: () => unknown) => html("button", { click }, label);
  return [
    html("h2", {}, ...breakable(card.title)),
    html(
      "p",
      { class: "dim" },
      distinct([kind, card.detail, whereIs(item)].filter(Boolean)).join(" · "),
    ),
    html(
      "p",
      { class: "actions" },
      item.canToggle &&
        canvas.picture.boxOf(item) &&
        button(viewer.isOpen(item) ? "Close" : "Open", () => viewer.toggle(item)),
      frame && button(`Close ${frame.card.title}`, () => viewer.toggle(frame)),
      levels.mirror(item) &&
        button(item.phase === "forward" ? "Derivative" : "Forward", () => navigation.toMirror()),
    ),
    text && html("p", { class: "note", "data-mark": mark }, ...prose(text)),
    titled("Source", ...stackOf(viewer, details, item)),
    measures(viewer, item, text),
    titled("Arrays", ...few(details.leaves(item), valueRow)),
    equation && titled("Operands", ...few(equation.operands, valueRow)),
    equation && titled("Results", ...few(equation.results, valueRow)),
    equation &&
      titled(
        "Parameters",
        ...equation.params.map(([name, value]) => row([name], html("code", {}, value))),
        equation.effects && row(["effects"], equation.effects),
      ),
    titled("Fed by", ...(await ends("producers"))),
    titled("Feeds", ...(await ends("consumers"))),
  ];
}

function overview(viewer: Viewer): Child[] {
  const { title, subtitle, remarks, statics } = viewer.program.start;

  return [
    html("h2", {}, title),
    ...[subtitle, ...remarks].map((text) => html("p", { class: "dim" }, text)),
    overlayChoices(viewer),
    titled(
      "Static arguments",
      ...few(statics, ([name, text]) => row([name], html("code", {}, text))),
    ),
  ];
}

function valueRow({ name, literal, type }: Value, at: number): HTMLElement {
  return row([literal || name || small(`#${at + 1}`)], html("code", {}, type));
}

function linkRow(viewer: Viewer, { far, values, maker }: Link, click: () => void): HTMLElement {
  const [only] = values.length === 1 ? values : [];
  const paint = only && maker && !maker.card.children ? viewer.overlay!.paint(maker) : undefined;
  // An overlay with no figures for operations has notes on their results.
  const note = paint && viewer.colouring && !paint.figure ? paint.text : "";
  const name = only && !far.card.title.includes(only.name) ? only.name : "";
  const carried = only?.type ?? (values.length ? counted(values.length, "array") : "");
  const element = row([far.card.title, small(note || name)], html("code", {}, carried), click);
  element.title = whereIs(far);
  return element;
}

function stackOf(viewer: Viewer, details: Details, item: Item): Child[] {
  const own = details.source(item);
  if (!own) return [];
  const stack = details.stack(item);
  const [code, list] = [html("div"), html("div", { class: "stack" })];
  let chosen = own;
  const show = (frames: Frame[], takesFocus = true) => {
    const frameRow = (frame: Frame) => {
      const choose = () => {
        chosen = frame;
        show(frames);
      };
      const place = html("span", {}, ...breakable(`${frame.file}:${frame.line}`));
      const element = row([frame.library ? small(frame.name) : frame.name], place, choose);
      element.ariaCurrent = `${frame === chosen}`;
      return element;
    };
    const hidden = stack.length - frames.length;
    const more = { class: "more", click: () => show(stack) };
    fill(code, excerpt(viewer, details, chosen));
    fill(
      list,
      ...few(frames, frameRow, Math.max(MOST_FRAMES, frames.indexOf(chosen) + 1)),
      hidden > 0 && html("button", more, `${counted(hidden, "library frame")}…`),
    );
    if (takesFocus) list.querySelector<HTMLElement>("[aria-current=true]")?.focus();
  };
  // A library's frames would bury the user's own.
  const brief = stack.filter((frame, at) => !frame.library || at === 0);
  show(stack.length - brief.length > 1 ? brief : stack, false);
  return [code, list];
}

/** What each overlay says, less what is `stated` already. They fill in as they are decoded. */
function measures({ program }: Viewer, item: Item, stated: string): HTMLElement {
  const element = html("div");
  const said = new Set(stated.split("\n"));
  void (async () => {
    const rows: Child[] = [];
    for (const { name, title } of program.start.overlays) {
      const { figure, text } = (await program.overlay(name)).paint(item);
      const lines = distinct(text.split("\n")).filter((line) => line && !said.has(line));
      for (const line of lines) said.add(line);
      if (figure || lines.length) rows.push(row([title], figure));
      if (lines.length) rows.push(html("p", { class: "remark" }, ...prose(lines.join("\n"))));
      fill(element, titled("Measures", ...rows));
    }
  })();
  return element;
}
