// The view in the URL's fragment, as its differences from the first one.
import type { Position } from "./canvas/camera";
import type { Start } from "./model/data";

export interface Saved {
  open: Set<string>;
  colouring: string;
  selected: string;
  query: string;
  position?: Position;
}

export function readFragment(fragment: string, start: Start): Saved {
  const given = new URLSearchParams(fragment.slice(1));
  const list = (name: string) => given.get(name)?.split(",") ?? [];
  const open = new Set([...start.open, ...list("open")]);
  for (const id of list("close")) open.delete(id);
  const colouring = given.get("color") ?? start.colouring;
  const [x, y, scale] = list("at").map(Number);
  const isPosition = Math.abs(x) + Math.abs(y) < 1e8 && 0.01 < scale && scale < 10;
  return {
    open,
    colouring: start.overlays.some(({ name }) => name === colouring) ? colouring : "",
    selected: given.get("select") ?? "",
    query: given.get("find") ?? "",
    position: isPosition ? { x, y, scale } : undefined,
  };
}

export function writeFragment(
  { open, colouring, selected, query, position }: Saved,
  start: Start,
): string {
  const first = new Set(start.open);
  const fields = {
    open: [...open].filter((id) => !first.has(id)).join(),
    close: start.open.filter((id) => !open.has(id)).join(),
    select: selected,
    find: query,
    at: position
      ? [position.x.toFixed(1), position.y.toFixed(1), position.scale.toPrecision(6)].join()
      : "",
  };
  const given = new URLSearchParams(Object.entries(fields).filter(([, value]) => value));
  if (colouring !== start.colouring) given.set("color", colouring);
  return `#${given.toString().replaceAll("%2C", ",")}`;
}
