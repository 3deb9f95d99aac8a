// Builds the files that the Python package ships: `node build.js [folder]`.
import { copyFileSync, mkdirSync } from "node:fs";
import { argv } from "node:process";
import { buildSync } from "esbuild";

const outdir = argv[2] ?? "../jpviz/_output/viewer/static";

mkdirSync(outdir, { recursive: true });
buildSync({
  entryPoints: [
    { in: "src/main.ts", out: "viewer" },
    { in: "src/style.css", out: "viewer" },
    { in: "src/canvas/engine.ts", out: "engine" },
  ],
  outdir,
  bundle: true,
  minify: true,
  charset: "utf8",
  format: "iife",
  target: ["chrome110", "firefox115", "safari16.4"],
  legalComments: "inline",
  define: { "import.meta.url": '""' },
});
copyFileSync("src/page.html", `${outdir}/page.html`);
copyFileSync("LICENSES.txt", `${outdir}/LICENSES.txt`);
