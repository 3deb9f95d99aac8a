// Source excerpts. Each line is a button that shows the operations that it made.
import { html, roving, say } from "../dom";
import type { Child } from "../dom";
import { NONE } from "../model/data";
import type { Details, Frame } from "../model/details";
import type { Item } from "../model/items";
import type { Viewer } from "../viewer";
import { breakable, scrollTo, small } from "./parts";

const KEYWORDS =
  "and as assert class def elif else for from if import in is lambda not or pass raise return while with yield None True False";
const TOKEN = new RegExp(
  `(?<comment>#.*)|(?<string>"(?:[^"\\\\]|\\\\.)*"|'(?:[^'\\\\]|\\\\.)*')` +
    `|(?<keyword>\\b(?:${KEYWORDS.replaceAll(" ", "|")})\\b)|(?<number>\\b\\d[\\w.]*)`,
  "g",
);

function coloured(code: string): Child[] {
  const pieces: Child[] = [];
  let done = 0;
  for (const match of code.matchAll(TOKEN)) {
    const kind = Object.keys(match.groups!).find((name) => match.groups![name]);
    pieces.push(
      ...breakable(code.slice(done, match.index)),
      html("span", { class: kind }, match[0]),
    );
    done = match.index + match[0].length;
  }
  return [...pieces, ...breakable(code.slice(done))];
}

/** Search, and go to the first match, or to the outermost item round it that `covers` accepts. */
export function showMatches(viewer: Viewer, query: string, covers?: (item: Item) => boolean) {
  return viewer.step(async () => {
    await viewer.find(query);
    const first = viewer.matches?.total ? viewer.matches.at(0) : undefined;
    const way = first ? [...first.ancestors, first] : [];
    await viewer.reveal(way.find((item) => covers?.(item) ?? false) ?? first);
  });
}

async function showLine(viewer: Viewer, details: Details, file: string, line: number) {
  if (!details.activeLines.get(file)?.has(line)) return say(`Line ${line} made no operations.`);
  const covers = (item: Item) =>
    (item.card.isNamed || item.card.kind === "statement") &&
    item.card.frame !== NONE &&
    details.stack(item).some((frame) => frame.file === file && frame.line === line);
  await showMatches(viewer, `${file}:${line}`, covers);
  if (!viewer.matches?.total) say(`Line ${line} made no operations.`);
}

function listing(
  viewer: Viewer,
  details: Details,
  file: string,
  lines: [number, string][],
  current = 0,
): HTMLElement {
  const indent = Math.min(...lines.map(([, text]) => (text.trim() ? text.search(/\S/) : Infinity)));
  const rows = lines.map(([number, text], at) => {
    const classes = [
      "line",
      details.activeLines.get(file)?.has(number) && "active",
      number === current && "current",
      at > 0 && lines[at - 1][0] < number - 1 && "apart",
    ];
    return html(
      "button",
      {
        class: classes.filter(Boolean).join(" "),
        "data-line": `${file}:${number}`,
        "data-member": "",
        click: () => void showLine(viewer, details, file, number),
      },
      html("i", {}, `${number}`),
      html(
        "code",
        { style: `--indent:${Math.max(0, text.search(/\S/) - indent)}ch` },
        ...coloured(text.trim()),
      ),
    );
  });
  return roving(html("div", { class: "listing", role: "group", "aria-label": file }, ...rows));
}

export function excerpt(
  viewer: Viewer,
  details: Details,
  { file, line }: Frame,
  context = 4,
): Child {
  const known = details.sources.get(file) ?? new Map<number, string>();
  let [first, last] = [line, line];
  while (first > line - context && known.has(first - 1)) first--;
  while (last < line + context && known.has(last + 1)) last++;
  const lines = [...known].filter(([number]) => first <= number && number <= last);
  return lines.length > 0 && listing(viewer, details, file, lines, line);
}

/** Every excerpt, the user's own files first. */
export async function sourcePanel(viewer: Viewer): Promise<Child[]> {
  const details = await viewer.program.details();
  if (!details.sources.size) return [small("This file holds no source code.")];
  const own = new Set(details.frames.filter(({ library }) => !library).map(({ file }) => file));
  return [...details.sources]
    .sort(([a], [b]) => +own.has(b) - +own.has(a))
    .map(([file, lines]) =>
      html(
        "details",
        { open: (own.has(file) || !own.size) && "" },
        html("summary", {}, file),
        listing(viewer, details, file, [...lines]),
      ),
    );
}

/** Marks the lines behind the selection, and leaves the rest of the panel as the user has it. */
export async function updateLines(viewer: Viewer, panel: Element): Promise<void> {
  const details = await viewer.program.details();
  const stack = viewer.selected ? details.stack(viewer.selected) : [];
  const current = new Set(stack.map(({ file, line }) => `${file}:${line}`));
  for (const line of panel.querySelectorAll<HTMLElement>(".line"))
    line.classList.toggle("current", current.has(line.dataset.line!));
  if (!panel.contains(document.activeElement))
    scrollTo(panel, panel.querySelector("[open] .current"));
}
