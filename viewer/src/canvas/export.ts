// The current view as a file: what is selected and lit, with its title and legend.
import { html, svg } from "../dom";
import type { OverlayData } from "../model/data";
import type { Pen } from "./draw";
import type { Picture } from "./picture";
import { widthOf } from "./words";

const MARGIN = 20;
/** What every browser's canvas can hold. */
const [LONGEST_SIDE, MOST_PIXELS] = [16_000, 16_000_000];
const LIT = ".selected, .feeds, .fed, .followed, .match, .faded";

/** A copy that needs no style sheet. */
function copyOf(element: SVGGElement): SVGGElement {
  const copy = element.cloneNode(true) as SVGGElement;
  const [originals, copies] = [element, copy].map((root) =>
    root.querySelectorAll(`:is(${LIT}), :is(${LIT}) > :is(.shape, path, polygon)`),
  );
  for (const [at, original] of originals.entries()) {
    const style = getComputedStyle(original);
    for (const name of original.matches(LIT) ? ["opacity"] : ["stroke", "stroke-width", "fill"])
      copies[at].setAttribute(name, style.getPropertyValue(name));
  }
  for (const toggle of copy.querySelectorAll(".toggle")) toggle.remove();
  return copy;
}

export function figure(picture: Picture, pen: Pen, overlay: OverlayData): SVGSVGElement {
  const { start, theme } = pen;
  const heading = svg("g", { fill: theme.ink });
  let [x, y, right] = [MARGIN, MARGIN + 12, picture.bounds.width + MARGIN];
  const write = (text: string, style: string, fill?: string) => {
    const [size, bold] = start.fonts[style];
    const width = widthOf(text, start.fonts[style]);
    if (fill)
      heading.append(svg("rect", { x: x - 4, y: y - 11, width: width + 8, height: 15, fill }));
    heading.append(svg("text", { x, y, "font-size": size, "font-weight": bold && "bold" }, text));
    x += width + 10;
    right = Math.max(right, x);
  };
  write(start.title, "heading");
  write(start.subtitle, "small");
  if (overlay.title) {
    [x, y] = [MARGIN, y + 16];
    write(`${overlay.title}: ${overlay.summary}`, "small");
    [x, y] = [MARGIN + 4, y + 19];
    for (const [fill, meaning] of overlay.legend) write(meaning, "small", theme.fills[fill]);
  }
  const element = copyOf(picture.drawing.element);
  element.setAttribute("transform", `translate(${MARGIN} ${y + MARGIN})`);
  const [width, height] = [right + MARGIN, y + picture.bounds.height + 2 * MARGIN].map(Math.ceil);
  return svg(
    "svg",
    { width, height, viewBox: `0 0 ${width} ${height}`, "font-family": start.fonts.plain[2] },
    svg("rect", { width, height, fill: theme.paper }),
    heading,
    element,
  );
}

export async function download(
  figure: SVGSVGElement,
  name: string,
  format: "svg" | "png",
): Promise<void> {
  // XML has no way to write most control characters, which a note may hold.
  const text = new XMLSerializer()
    .serializeToString(figure)
    .replace(/[^\t\n -\ud7ff\ue000-\ufffd\u{10000}-\u{10ffff}]/gu, "\ufffd");
  const file = format === "svg" ? new Blob([text], { type: "image/svg+xml" }) : await bitmap(text);
  html("a", {
    href: URL.createObjectURL(file),
    download: `${name.replace(/[^\p{L}\d.-]+/gu, "_")}.${format}`,
  }).click();
}

async function bitmap(text: string): Promise<Blob> {
  const image = html("img", { src: `data:image/svg+xml,${encodeURIComponent(text)}` });
  await image.decode();
  const { width, height } = image;
  const scale = Math.min(
    3,
    LONGEST_SIDE / Math.max(width, height),
    Math.sqrt(MOST_PIXELS / (width * height)),
  );
  const canvas = html("canvas", {
    width: Math.floor(width * scale),
    height: Math.floor(height * scale),
  });
  canvas.getContext("2d")!.drawImage(image, 0, 0, canvas.width, canvas.height);
  const blob = await new Promise<Blob | null>((done) => canvas.toBlob(done));
  if (!blob) throw new Error("the view is too large for PNG; export SVG");
  return blob;
}
