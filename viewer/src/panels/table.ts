// Tables: an overlay's, and those of `program.table`. A row leads to its node.
import { fill, html, roving } from "../dom";
import type { Child } from "../dom";
import { range } from "../model/collections";
import type { Row, TableData } from "../model/data";
import type { Viewer } from "../viewer";
import { focusIn, moreButton, prose, small } from "./parts";
import { showMatches } from "./source";

const FIGURE = /^(?:[<≥≤~+−-]?\s?\d[\d.,e+-]*\s?[^\s\d]{0,8}|unknown|—)$/;
/** The panel is narrow, so a table with more has its words in one column, on two lines. */
const MOST_COLUMNS = 3;
/** With more figures than this, the words have a line of their own above them. */
const MOST_FIGURES = 3;
const AT_A_TIME = 200;

export async function tablePanel(viewer: Viewer): Promise<Child[]> {
  const tables = await viewer.program.tables();
  const shown = html("div");
  const made: Child[] = [];
  const show = (at: number) => fill(shown, (made[at] ??= tableOf(viewer, tables[at], 50)));
  const choice = html(
    "select",
    { "aria-label": "Rows", change: () => show(choice.selectedIndex) },
    ...tables.map(({ title }) => html("option", {}, title)),
  );
  if (!tables.length) return [small("This program has no operations.")];
  show(0);
  return [choice, shown];
}

export function tableOf(viewer: Viewer, { columns, rows }: TableData, atFirst = 8): Child {
  if (!rows.length) return undefined;
  const all = range(0, columns.length);
  const words = all.filter((at) => rows.some(([cells]) => cells[at] && !FIGURE.test(cells[at])));
  const joined = columns.length > MOST_COLUMNS ? words : [];
  const kept = all.filter((at) => !joined.slice(1).includes(at));
  const content = (cells: string[], at: number): Child[] => {
    const texts = (at === joined[0] ? joined : [at]).map((column) => cells[column]);
    const [first = "", ...rest] = texts.filter(Boolean);
    return [...prose(first), small(rest.join(" · "))];
  };
  // Every row gives a figure the same room, so that stacked rows keep their columns.
  const looks = all.map((at) => {
    const texts = [...columns[at].split(" "), ...rows.map(([cells]) => cells[at])];
    const longest = texts.reduce((most, { length }) => Math.max(most, length), 0);
    return words.includes(at) ? {} : { class: "figure", style: `flex-basis:${longest + 1}ch` };
  });
  let [count, ordered] = [atFirst, rows];
  let current: Row | undefined;

  const rowOf = (given: Row) => {
    const [cells, place, query] = given;
    const click = () => {
      current = given;
      for (const other of body.children) other.ariaCurrent = `${other === element}`;
      void (query ? showMatches(viewer, query) : viewer.revealPlace(place));
    };
    const leads = Boolean(place || query);
    const element = html(
      "tr",
      { click: leads && click, class: leads && "leads", "aria-current": `${given === current}` },
      ...kept.map((at) => {
        const inside = content(cells, at);
        const isButton = leads && at === kept[0];
        const button = isButton && html("button", { "data-member": "", tabindex: -1 }, ...inside);
        return html("td", looks[at], ...(button ? [button] : inside));
      }),
    );
    return element;
  };
  const [body, footer] = [html("tbody"), html("div")];
  const show = () => {
    fill(body, ...ordered.slice(0, count).map(rowOf));
    body.querySelector("button")?.setAttribute("tabindex", "0");
    const more = () => {
      count += AT_A_TIME;
      show();
      focusIn(body.children[count - AT_A_TIME] as HTMLElement);
    };
    fill(footer, rows.length > count && moreButton(rows.length - count, more));
  };

  // Numbers sort from the largest, and names from A; a third click restores the program's order.
  const { compare } = new Intl.Collator("en", { numeric: true });
  const sortBy = (at: number, heading: HTMLElement) => {
    const orders = words.includes(at) ? ["ascending", "descending"] : ["descending", "ascending"];
    const order = orders[orders.indexOf(heading.ariaSort ?? "") + 1] ?? null;
    for (const other of headings) other.ariaSort = other === heading ? order : null;
    const sign = order === "ascending" ? 1 : -1;
    const key = ([, , , keys]: Row) => keys[at] ?? sign * Number.MAX_VALUE;
    const before = (a: Row, b: Row) =>
      sign * (words.includes(at) ? compare(a[0][at], b[0][at]) : Math.sign(key(a) - key(b)));
    ordered = order ? rows.toSorted(before) : rows;
    show();
  };
  const headings = kept.map((at): HTMLElement => {
    const inside = content(columns, at);
    const click = () => sortBy(at, headings[kept.indexOf(at)]);
    const button = rows[0][3].length > 0 && html("button", { click }, ...inside);
    return html("th", { ...looks[at], scope: "col" }, ...(button ? [button] : inside));
  });
  show();
  const table = html("table", {}, html("thead", {}, html("tr", {}, ...headings)), roving(body));
  const isStacked = words.includes(0) && all.length - words.length > MOST_FIGURES;
  return html("div", { class: isStacked ? "table stacked" : "table" }, table, footer);
}
