// What the pointer and the keyboard do on the canvas.
import type { Point } from "./canvas/layout";
import { byId } from "./dom";
import type { Item } from "./model/items";
import type { Navigation } from "./navigation";
import type { Viewer } from "./viewer";

const DIRECTIONS: Record<string, Point> = {
  ArrowUp: [0, -1],
  ArrowDown: [0, 1],
  ArrowLeft: [-1, 0],
  ArrowRight: [1, 0],
};
const BUTTONS: Record<string, string> = {
  "+": "zoom-in",
  "=": "zoom-in",
  "-": "zoom-out",
  "0": "fit",
  f: "fit",
  r: "reset",
  d: "theme",
  i: "side",
  u: "back",
  U: "forward",
  "?": "help",
};
const PAN_PIXELS = 80;

export function connectPointer(viewer: Viewer): void {
  const { canvas } = viewer;
  // The first click of two may open the side panel, or move what is under the pointer.
  let pressed: Item | undefined;
  canvas.screen.addEventListener("click", (event) => {
    if (canvas.camera.dragged) return;
    const [{ detail }, toggle] = [event, nearestToggle(event)];
    const box = canvas.boxAt(toggle ?? event.target);
    const item = (box?.standsFor ?? box)?.item;
    if (detail < 2) pressed = toggle ? undefined : item;
    if (item && toggle) void viewer.toggle(item);
    else if (detail === 2 && pressed) void viewer.toggle(pressed);
    else if (detail < 2) viewer.select(item);
  });
}

/** The buttons of nested groups are closer together than a pointer's reach. */
function nearestToggle({ target, clientX, clientY }: MouseEvent): Element | undefined {
  if (!(target as Element).closest(".toggle")) return undefined;
  const distance = (toggle: Element) => {
    const { x, y, width, height } = toggle.getBoundingClientRect();
    return Math.hypot(x + width / 2 - clientX, y + height / 2 - clientY);
  };
  return [target as Element, ...document.elementsFromPoint(clientX, clientY)]
    .flatMap((element) => element.closest(".toggle") ?? [])
    .sort((a, b) => distance(a) - distance(b))[0];
}

export function connectKeys(viewer: Viewer, navigation: Navigation): void {
  const anywhere: Record<string, () => unknown> = {
    "/": () => byId<HTMLInputElement>("search").select(),
    g: () => navigation.toMirror(),
    p: () => navigation.follow("producers"),
    P: () => navigation.follow("producers", true),
    c: () => navigation.follow("consumers"),
    C: () => navigation.follow("consumers", true),
    j: () => navigation.next(1),
    k: () => navigation.next(-1),
    Escape: () => {
      if (document.activeElement?.closest("#panels, #toolbar")) viewer.canvas.screen.focus();
      else if (viewer.selected) viewer.select(undefined);
      else if (viewer.query) void viewer.step(() => viewer.find(""));
    },
  };
  addEventListener("keydown", (event) => {
    const { key, ctrlKey, metaKey, altKey } = event;
    const target = event.target as Element;
    if ((ctrlKey || metaKey) && key === "f") anywhere["/"]();
    else if (ctrlKey || metaKey || altKey || target.closest("input, select, dialog")) return;
    else if (key in anywhere) anywhere[key]();
    else if (key in BUTTONS) byId(BUTTONS[key]).click();
    else if (target.closest("aside, #results") || !onCanvas(viewer, navigation, event)) return;
    event.preventDefault();
  });
}

/** Whether the key means something. */
function onCanvas(viewer: Viewer, navigation: Navigation, event: KeyboardEvent): boolean {
  const { key, shiftKey, target } = event;
  const { selected, canvas } = viewer;
  if (key in DIRECTIONS) {
    const [dx, dy] = DIRECTIONS[key];
    if (shiftKey) canvas.camera.glide(canvas.camera.panned(-dx * PAN_PIXELS, -dy * PAN_PIXELS));
    else void navigation.move([dx, dy]);
    canvas.screen.focus();
  } else if ((key === "Enter" || key === " ") && !(target as Element).closest("button")) {
    if (selected) void viewer.toggle(selected);
  } else if (key === "Backspace") {
    const frame = selected && canvas.picture?.frameAround(selected);
    if (frame) void viewer.toggle(frame);
  } else {
    return false;
  }
  return true;
}
