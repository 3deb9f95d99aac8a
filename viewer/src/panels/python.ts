// The call that draws the view in sight.
import { byId, say } from "../dom";
import { shown } from "../model/items";
import type { Viewer } from "../viewer";

function callOf(viewer: Viewer): string {
  const { start, top } = viewer.program;
  const open = shown(top, viewer.isOpen)
    .filter((item) => item.canToggle && viewer.isOpen(item))
    .map(({ id }) => id);
  const isFirst = open.length === start.open.length && open.every((id) => start.open.includes(id));
  const words = [
    ...start.options.filter((word) => !(word.startsWith("focus=") && viewer.isPlain(top))),
    viewer.colouring && `color_by=${JSON.stringify(viewer.colouring)}`,
    viewer.pen.isDark && 'theme="dark"',
    // The colouring is among what chooses the first view.
    !(isFirst && viewer.colouring === start.colouring) &&
      `opened=[${open.map((id) => JSON.stringify(id)).join(", ")}]`,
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
