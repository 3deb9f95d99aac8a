// Back and Forward. A page keeps its views in the browser's history; a frame in a notebook has no
// address of its own, and keeps them in a list.
import type { Viewer } from "./viewer";

const SAVE_AFTER_MS = 200;

export interface Entries {
  push(fragment: string): void;
  replace(fragment: string): void;
  go(steps: number): void;
}

function inBrowser(arrive: (fragment: string) => void): Entries {
  addEventListener("popstate", () => arrive(location.hash));
  // Each entry has its depth, so that the Back button never leaves the page.
  const depth = (): number => history.state ?? 0;
  return {
    push: (fragment) => history.pushState(depth() + 1, "", fragment),
    replace: (fragment) => history.replaceState(depth(), "", fragment),
    go: (steps) => depth() + steps >= 0 && history.go(steps),
  };
}

function inList(arrive: (fragment: string) => void): Entries {
  const fragments = [""];
  let at = 0;
  return {
    push: (fragment) => fragments.splice(++at, Infinity, fragment),
    replace: (fragment) => (fragments[at] = fragment),
    go: (steps) => at + steps in fragments && arrive(fragments[(at += steps)]),
  };
}

export function connectHistory(viewer: Viewer): Entries {
  let timer = 0;
  /** A step has begun, and gets its entry when its view is there. */
  let isStepping = false;
  const entries = (parent === window ? inBrowser : inList)((fragment) => {
    clearTimeout(timer);
    isStepping = false;
    void viewer.restore(fragment);
  });
  let latest = "";
  const save = () => {
    clearTimeout(timer);
    if (viewer.isBusy) return;
    const { fragment } = viewer;
    if (!isStepping) entries.replace(fragment);
    else if (fragment !== latest) entries.push(fragment);
    [latest, isStepping] = [fragment, false];
  };
  viewer.on(["stepping"], () => {
    save();
    isStepping = true;
  });
  viewer.on(["stepped"], save);
  viewer.on(["drawn", "selected", "found", "moved"], () => {
    clearTimeout(timer);
    timer = setTimeout(() => isStepping || save(), SAVE_AFTER_MS);
  });
  return entries;
}
