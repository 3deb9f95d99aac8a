// The call that draws the view in sight.
import { byId, say } from "../dom";
import { distinct } from "../model/collections";
import { shown } from "../model/items";
import type { Viewer } from "../viewer";

/** The entries of `opened` are described in jpviz/_view/reopen.py. */
function callOf(viewer: Viewer): string {
  const { start, top } = viewer.program;
  const { colouring, isOpen, isPlain } = viewer;
  // The members of a joined node are reached twice, and one way passes that node by.
  const open = distinct(shown(top, isOpen)).filter(
    (item) => item.canToggle && [...item.ancestors, item].every(isOpen),
  );
  const isFocused = start.focus !== null && !isPlain(top);
  const entries = [
    ...(start.reopened ?? []),
    start.focus !== null && !isFocused && `focus=${start.focus}`,
    colouring !== start.colouring && `color_by=${start.colouring}`,
    ...[top, ...open].filter(isPlain).map(({ id }) => `${id}!`),
    ...open.map(({ id }) => id),
  ].filter((entry) => entry !== false);
  const isFirst = !start.reopened && `${entries.toSorted()}` === `${start.open.toSorted()}`;
  const quoted = (text: string | null) => JSON.stringify(text);
  const words = [
    ...start.options,
    isFocused && `focus=${quoted(start.focus)}`,
    (colouring || start.colouring) && `color_by=${quoted(colouring)}`,
    viewer.pen.isDark && 'theme="dark"',
    !isFirst && `opened=[${distinct(entries).map(quoted).join(", ")}]`,
  ];
  return `program.draw(${words.filter(Boolean).join(", ")})`;
}

/** A notebook may deny the clipboard to a frame, so the text is shown and selected too. */
export function copyAsPython(viewer: Viewer): void {
  const text = byId<HTMLTextAreaElement>("call");
  text.value = callOf(viewer);
  byId<HTMLDialogElement>("python").showModal();
  text.select();
  if (document.execCommand("copy")) say("Copied.");
}
