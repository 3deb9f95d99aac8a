// Pan and zoom, by mouse, wheel, trackpad and touch.
import type { Point, Rect } from "./layout";

const [FARTHEST, NEAREST] = [0.02, 5];
const MARGIN = 12;
const DRAG_PIXELS = 5;
const GLIDE_MS = 240;
/** Text is hard to read at any less. */
export const LEGIBLE = 0.95;
/** The size of the static picture, and a little more. */
const COMFORTABLE = 1.5;

/** A point of the picture is on the screen at `point * scale + [x, y]`. */
export type Position = Record<"x" | "y" | "scale", number>;

export const isCalm = () => matchMedia("(prefers-reduced-motion: reduce)").matches;

export class Camera {
  position: Position = { x: 0, y: 0, scale: 1 };
  /** Where it will be when it stops gliding. */
  goal = this.position;
  size: Point = [0, 0];
  bounds: Rect = { x: 0, y: 0, width: 0, height: 0 };
  /** One of these is kept in sight. */
  landmarks: Rect[] = [];
  /** The latest press moved, so it is no click. */
  dragged = false;
  private readonly pointers = new Map<number, Point>();
  private frame = 0;

  constructor(
    private readonly screen: SVGSVGElement,
    private readonly world: SVGGElement,
    private readonly moved: () => void,
  ) {
    this.measure();
    screen.addEventListener("wheel", (event) => this.onWheel(event), { passive: false });
    screen.addEventListener("pointerdown", (event) => {
      if (!this.pointers.size) this.dragged = false;
      if (event.button !== 2) this.pointers.set(event.pointerId, this.pointOf(event));
    });
    screen.addEventListener("pointermove", (event) => this.onMove(event));
    for (const name of ["pointerup", "pointercancel"] as const)
      addEventListener(name, (event) => this.pointers.delete(event.pointerId));
  }

  measure(): void {
    const { width, height } = this.screen.getBoundingClientRect();
    this.size = [width, height];
  }

  jump(position: Position): void {
    cancelAnimationFrame(this.frame);
    this.place((this.goal = position));
  }

  glide(wanted: Position): void {
    const to = this.neverBlank(wanted);
    if (isCalm()) return this.jump(to);
    cancelAnimationFrame(this.frame);
    const [from, start] = [this.position, performance.now()];
    const step = () => {
      const done = 1 - (1 - Math.min(1, (performance.now() - start) / GLIDE_MS)) ** 3;
      const between = (key: keyof Position) => from[key] + (to[key] - from[key]) * done;
      this.place({ x: between("x"), y: between("y"), scale: between("scale") });
      if (done < 1) this.frame = requestAnimationFrame(step);
    };
    this.goal = to;
    step();
  }

  finishGlide(): void {
    this.jump(this.goal);
  }

  panned(dx: number, dy: number, { x, y, scale } = this.goal): Position {
    return { x: x + dx, y: y + dy, scale };
  }

  zoomed(factor: number, [atX, atY]: Point = [this.size[0] / 2, this.size[1] / 2]): Position {
    const { x, y, scale: before } = this.goal;
    const scale = Math.min(NEAREST, Math.max(FARTHEST, before * factor));
    return { x: atX - ((atX - x) * scale) / before, y: atY - ((atY - y) * scale) / before, scale };
  }

  /** If the least scale cannot show it all, its top is shown. */
  fitted(rect: Rect, least = FARTHEST, most = COMFORTABLE): Position {
    const [width, height] = this.size;
    const fits = Math.min((width - 2 * MARGIN) / rect.width, (height - 2 * MARGIN) / rect.height);
    const scale = Math.max(least, Math.min(most, fits));
    const top = Math.max(MARGIN, (height - rect.height * scale) / 2);
    return { x: (width - rect.width * scale) / 2 - rect.x * scale, y: top - rect.y * scale, scale };
  }

  onScreen({ x, y, width, height }: Rect, { x: left, y: top, scale } = this.goal): Rect {
    return {
      x: x * scale + left,
      y: y * scale + top,
      width: width * scale,
      height: height * scale,
    };
  }

  /** Slide as little as will show a rectangle, or as much of it as fits. */
  showing(rect: Rect, from = this.goal): Position {
    const { x, y, width, height } = this.onScreen(rect, from);
    const slide = (start: number, length: number, room: number) => {
      const [before, beyond] = [-start, room - start - length];
      if (length > room - 2 * MARGIN)
        return start > room - 4 * MARGIN ? before + MARGIN : Math.max(0, beyond - MARGIN);
      return before > 0 ? before + MARGIN : beyond < 0 ? beyond - MARGIN : 0;
    };
    return this.panned(slide(x, width, this.size[0]), slide(y, height, this.size[1]), from);
  }

  /** Move only if it is out of sight, or the scale is below the least. */
  bringIntoView(rect: Rect, least = LEGIBLE * 0.75): void {
    const [{ x, y, width, height }, [right, bottom]] = [this.onScreen(rect), this.size];
    const { scale } = this.goal;
    const isInside = x >= 0 && y >= 0 && x + width <= right && y + height <= bottom;
    if (!isInside || scale < least) this.glide(this.fitted(rect, LEGIBLE, Math.max(scale, 1.2)));
  }

  /** Step back about its corner, which stays where it is, as far as text can still be read. */
  withRoomFor(rect: Rect): Position {
    const [{ x, y, width, height }, [right, bottom]] = [this.onScreen(rect), this.size];
    const fits = Math.min((right - x - MARGIN) / width, (bottom - y - MARGIN) / height);
    return this.zoomed(Math.min(1, Math.max(fits, LEGIBLE / this.goal.scale)), [x, y]);
  }

  /** The position itself if it shows a landmark, or else the nearest that does. */
  neverBlank(position: Position): Position {
    const [right, bottom] = this.size;
    let [best, least] = [position, Infinity];
    for (const rect of this.landmarks) {
      const { x, y, width, height } = this.onScreen(rect, position);
      const [inX, inY] = [Math.min(MARGIN, width), Math.min(MARGIN, height)];
      if (x + width >= inX && y + height >= inY && x <= right - inX && y <= bottom - inY)
        return position;
      const moved = this.showing(rect, position);
      const far = distance([moved.x, moved.y], [position.x, position.y]);
      if (far < least) [best, least] = [moved, far];
    }
    return best;
  }

  private place(position: Position) {
    const { x, y, scale } = (this.position = position);
    this.world.setAttribute("transform", `translate(${x} ${y}) scale(${scale})`);
    this.moved();
  }

  /** A gesture may cross the gaps between nodes, but not leave the picture. */
  private steer(position: Position) {
    const { x, y, width, height } = this.onScreen(this.bounds, position);
    const back = (start: number, length: number, room: number) => {
      const kept = Math.min(length, room / 3);
      return Math.max(0, kept - start - length) + Math.min(0, room - kept - start);
    };
    this.jump(this.panned(back(x, width, this.size[0]), back(y, height, this.size[1]), position));
  }

  private pointOf({ clientX, clientY }: MouseEvent): Point {
    const { left, top } = this.screen.getBoundingClientRect();
    return [clientX - left, clientY - top];
  }

  private onWheel(event: WheelEvent) {
    const zooms = event.ctrlKey || event.metaKey;
    if (!zooms && parent !== window && !document.hasFocus()) return; // The notebook scrolls on.
    event.preventDefault();
    const unit = event.deltaMode ? 20 : 1;
    const [dx, dy] = [event.deltaX * unit, event.deltaY * unit];
    if (zooms)
      this.steer(this.zoomed(2 ** (-Math.max(-30, Math.min(30, dy)) / 100), this.pointOf(event)));
    else this.steer(event.shiftKey && !dx ? this.panned(-dy, 0) : this.panned(-dx, -dy));
  }

  private onMove(event: PointerEvent) {
    const [before, now] = [this.pointers.get(event.pointerId), this.pointOf(event)];
    if (!before || !event.buttons || (!this.dragged && distance(before, now) < DRAG_PIXELS)) return;
    this.dragged = true;
    this.screen.setPointerCapture(event.pointerId);
    this.pointers.set(event.pointerId, now);
    const other = [...this.pointers.values()].find((point) => point !== now);
    if (other)
      this.steer(this.zoomed(distance(now, other) / (distance(before, other) || 1), other));
    else this.steer(this.panned(now[0] - before[0], now[1] - before[1]));
  }
}

function distance(a: Point, b: Point): number {
  return Math.hypot(a[0] - b[0], a[1] - b[1]);
}
