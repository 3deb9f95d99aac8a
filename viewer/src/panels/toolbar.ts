// The buttons, the breadcrumbs and the legend.
import { download, figure } from "../canvas/export";
import { byId, fill, html } from "../dom";
import type { Entries } from "../history";
import type { Viewer } from "../viewer";
import { focusIn, groupsAround } from "./parts";
import { copyAsPython } from "./python";
import type { Sidebar } from "./sidebar";

const ZOOM_STEP = 1.4;
const MOST_CRUMBS = 8;
const HINT = "Click a node to inspect it, and its + to open it.";

export function connectToolbar(viewer: Viewer, sidebar: Sidebar, history: Entries): void {
  const { start } = viewer.program;
  const { camera } = viewer.canvas;
  byId("subtitle").textContent = start.subtitle;

  const preference = matchMedia("(prefers-color-scheme: dark)");
  viewer.setDark(start.dark ?? preference.matches);
  preference.addEventListener("change", ({ matches }) => viewer.setDark(start.dark ?? matches));

  const save = (format: "svg" | "png") => {
    const { canvas, pen, overlay } = viewer;
    return (
      canvas.picture && download(figure(canvas.picture, pen, overlay!.data), start.title, format)
    );
  };
  const actions = {
    back: () => history.go(-1),
    forward: () => history.go(1),
    "zoom-in": () => camera.glide(camera.zoomed(ZOOM_STEP)),
    "zoom-out": () => camera.glide(camera.zoomed(1 / ZOOM_STEP)),
    fit: () => viewer.fit(),
    reset: () => viewer.step(() => viewer.restore("")),
    svg: () => save("svg"),
    png: () => save("png"),
    copy: () => copyAsPython(viewer),
    theme: () => viewer.setDark(!viewer.pen.isDark),
    side: () => sidebar.toggle(),
    whole: () =>
      document.fullscreenElement
        ? document.exitFullscreen()
        : document.documentElement.requestFullscreen(),
    help: () => byId<HTMLDialogElement>("keys").showModal(),
  };
  for (const [id, action] of Object.entries(actions)) byId(id).addEventListener("click", action);
  for (const dialog of document.querySelectorAll("dialog"))
    dialog.querySelector("button")!.addEventListener("click", () => dialog.close());
  byId("whole").hidden = parent === window || !document.fullscreenEnabled;

  const choice = byId<HTMLSelectElement>("colour");
  choice.append(...start.overlays.map(({ name, title }) => html("option", { value: name }, title)));
  choice.addEventListener("change", () => void viewer.colourBy(choice.value));
  viewer.on(["drawn"], () => {
    choice.value = viewer.colouring;
    showLegend(viewer);
  });
  viewer.on(["drawn", "selected"], () => showCrumbs(viewer));
}

function showLegend({ overlay, colouring, pen }: Viewer) {
  const { title, summary, legend } = overlay!.data;
  const swatches = legend.map(([colour, meaning]) =>
    html("span", { style: `background:${pen.theme.fills[colour]}` }, meaning),
  );
  const heading = html("p", {}, html("b", {}, title), html("i", {}, ` ${summary}`));
  byId("legend").hidden = !colouring;
  byId("legend").classList.toggle("bare", !swatches.length);
  fill(byId("legend"), heading, ...swatches);
}

function showCrumbs(viewer: Viewer, most = MOST_CRUMBS) {
  const { selected, canvas } = viewer;
  const list = byId("crumbs");
  const hadFocus = list.contains(document.activeElement);
  const around = selected
    ? groupsAround(selected).filter((item) => canvas.picture?.boxOf(item))
    : [];
  const crumbs = (selected ? [...around, selected] : []).map((item) =>
    html("button", { click: () => void viewer.reveal(item) }, item.card.title),
  );
  const all = { "aria-label": "Show the whole way", click: () => showCrumbs(viewer, Infinity) };
  if (crumbs.length > most) crumbs.splice(0, crumbs.length - most + 1, html("button", all, "…"));
  const top = () => {
    viewer.select(undefined);
    viewer.fit();
  };
  fill(
    list,
    crumbs.length
      ? html("button", { click: top }, viewer.program.start.title)
      : html("span", {}, HINT),
    ...crumbs,
  );
  list.scrollLeft = list.scrollWidth;
  if (hadFocus && crumbs.length) focusIn(crumbs.at(-1)!);
  else if (hadFocus) canvas.screen.focus();
}
