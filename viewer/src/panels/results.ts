// The search box, the choices that narrow a search, and its matches a page at a time.
import { byId, fill, html, roving } from "../dom";
import { counted, grouped } from "../format";
import { range } from "../model/collections";
import type { Details } from "../model/details";
import type { Item } from "../model/items";
import type { Matches } from "../search/matches";
import { narrowing } from "../search/terms";
import type { Viewer } from "../viewer";
import { breakable, row, scrollTo, small, whereIs } from "./parts";

const TYPING_MS = 120;
const PAGE = 50;
const FACETS = { in: "Place", pass: "Pass", op: "Primitive", type: "Type", finding: "Finding" };

export function connectResults(viewer: Viewer): void {
  const box = byId<HTMLInputElement>("search");
  const list = roving(byId("matches"));
  const number = byId<HTMLInputElement>("page");
  let [current, page, timer] = [-1, 0, 0];

  const pages = () => Math.ceil((viewer.matches?.total ?? 0) / PAGE);
  const showPage = (wanted: number) => {
    page = Math.max(0, Math.min(pages() - 1, Math.floor(wanted) || 0));
    const { matches } = viewer;
    const positions = range(page * PAGE, Math.min(PAGE, (matches?.total ?? 0) - page * PAGE));
    fill(
      list,
      ...positions.map((at) => matchRow(matches!.at(at), matches!.index.details, () => choose(at))),
    );
    list.firstElementChild?.setAttribute("tabindex", "0");
    list.scrollTop = 0;
    byId("pager").hidden = pages() < 2;
    byId("pages").textContent = `of ${grouped(pages())}`;
    [number.value, number.max] = [`${page + 1}`, `${pages()}`];
  };
  const choose = (at: number) => {
    current = at;
    if (Math.floor(at / PAGE) !== page) showPage(at / PAGE);
    for (const [other, element] of [...list.children].entries())
      element.ariaCurrent = `${other === at % PAGE}`;
    scrollTo(list, list.children[at % PAGE]);
    void viewer.reveal(viewer.matches!.at(at), "match");
  };
  const find = (query: string, name = "") => viewer.step(() => viewer.find(query), name);

  viewer.on(["found"], () => {
    const { matches, query } = viewer;
    if (!timer) box.value = query;
    current = -1;
    byId("results").hidden = !matches;
    const total = matches?.total ?? 0;
    byId("count").textContent = total ? counted(total, "match", "matches") : "No match";
    const narrow = (word: string) => {
      box.focus();
      void find(`${query.trim()} ${word}`);
    };
    fill(byId("facets"), ...(matches ? facets(matches, query, narrow) : []));
    showPage(0);
  });
  byId("clear").addEventListener("click", () => (box.focus(), find("")));
  byId("earlier").addEventListener("click", () => showPage(page - 1));
  byId("later").addEventListener("click", () => showPage(page + 1));
  number.addEventListener("change", () => showPage(number.valueAsNumber - 1));

  const findTyped = () => {
    clearTimeout(timer);
    timer = 0;
    return find(box.value, "type");
  };
  box.addEventListener("input", () => {
    clearTimeout(timer);
    timer = setTimeout(findTyped, TYPING_MS);
  });
  box.addEventListener("keydown", async (event) => {
    if (event.key === "Escape") {
      event.preventDefault(); // A browser would empty the box, and the matches are to stay.
      viewer.canvas.screen.focus();
    } else if (event.key === "ArrowDown") {
      event.preventDefault();
      list.querySelector<HTMLElement>('[tabindex="0"]')?.focus();
    } else if (event.key === "Enter") {
      if (box.value !== viewer.query || timer) await findTyped();
      const total = viewer.matches?.total;
      if (total)
        choose(event.shiftKey ? (current > 0 ? current : total) - 1 : (current + 1) % total);
    }
  });
}

function matchRow(item: Item, details: Details, click: () => void): HTMLElement {
  const { kind, title, detail, children } = item.card;
  const [leaf] = children ? [] : details.leaves(item);
  const type = kind === "op" ? details.equation(item).results[0]?.type : (leaf?.type ?? detail);
  const frame = details.source(item);
  const where = [whereIs(item), frame && `${frame.file}:${frame.line}`].filter(Boolean).join(" · ");
  const left = [
    html("span", { class: "name" }, ...breakable(leaf?.name || title)),
    small(where || (leaf ? kind : "top level")),
  ];
  const element = row(left, type && html("code", {}, type), click);
  element.dataset.member = "";
  element.tabIndex = -1;
  return element;
}

function facets(matches: Matches, query: string, narrow: (word: string) => void): HTMLElement[] {
  const found = matches.facets();
  return Object.entries(FACETS).flatMap(([field, label]) => {
    const values = found[field].filter((value) => !query.includes(narrowing(field, value)));
    if (values.length < (field === "finding" || field === "in" ? 1 : 2)) return [];
    const choice: HTMLSelectElement = html(
      "select",
      {
        "aria-label": `Narrow by ${label.toLowerCase()}`,
        change: () => narrow(narrowing(field, choice.value)),
      },
      html("option", { value: "" }, label),
      ...values.map((value) => html("option", { value }, value)),
    );
    return choice;
  });
}
