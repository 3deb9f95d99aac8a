import { Runner } from "./canvas/runner";
import { connectKeys, connectPointer } from "./controls";
import { announce } from "./dom";
import { connectHistory } from "./history";
import { sectionText } from "./model/data";
import { Navigation } from "./navigation";
import { connectResults } from "./panels/results";
import { Sidebar } from "./panels/sidebar";
import { connectToolbar } from "./panels/toolbar";
import { Program } from "./program";
import { Viewer } from "./viewer";

/** Long enough for the first picture to be painted. */
const READ_AHEAD_MS = 100;

async function main() {
  // Graphviz starts up in its worker while the rest of the page is read.
  const runner = sectionText("engine").then((source) => new Runner(source));
  await new Promise((done) => addEventListener("DOMContentLoaded", done));
  const program = await Program.read();
  const viewer = new Viewer(program, await runner);
  const navigation = new Navigation(viewer);
  connectToolbar(viewer, new Sidebar(viewer, navigation), connectHistory(viewer));
  connectResults(viewer);
  connectPointer(viewer);
  connectKeys(viewer, navigation);
  await viewer.restore(location.hash);
  setTimeout(() => void program.levels().then(program.index), READ_AHEAD_MS);
}

addEventListener("unhandledrejection", ({ reason }) => {
  announce(`Cannot show this: ${reason instanceof Error ? reason.message : reason}`);
});
void main();
