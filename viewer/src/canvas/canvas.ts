// Swapping in a new picture, and pointing the camera so that something is always in sight.
import { byId } from "../dom";
import type { Item } from "../model/items";
import { Camera, LEGIBLE, isCalm } from "./camera";
import type { Position } from "./camera";
import type { Box } from "./diagram";
import { highlight } from "./highlight";
import type { Lights } from "./highlight";
import type { Picture } from "./picture";

const MOTION = { duration: 240, easing: "cubic-bezier(0.2, 0.7, 0.3, 1)" };
/** The least scale of a first view: titles are then 8 pixels high. */
const OVERVIEW = 8 / 11;
const MOST_ANIMATED = 300;

export class Canvas {
  readonly screen = byId<SVGSVGElement>("canvas");
  readonly camera: Camera;
  picture?: Picture;
  private readonly world = byId<SVGGElement>("world");
  private selected?: Item;
  /** Where the first view put the camera. Until it moves from there, it follows the window. */
  private firstPosition?: Position;

  constructor(
    /** The picture runs across, or its forward pass is on the left. */
    private readonly startsLeft: boolean,
    moved: () => void,
  ) {
    this.camera = new Camera(this.screen, this.world, moved);
    new ResizeObserver(() => this.onResize()).observe(this.screen.parentElement!);
  }

  get isAtFirstPosition(): boolean {
    return this.camera.position === this.firstPosition && !this.selected;
  }

  /** The corner of `anchor` stays where it is on the screen, and the rest moves round it. */
  show(picture: Picture, anchor?: Item): void {
    const { camera, picture: before } = this;
    camera.finishGlide();
    this.picture = picture;
    camera.bounds = picture.bounds;
    camera.landmarks = picture.nodes.map(([, rect]) => rect);
    this.world.replaceChildren(picture.drawing.element);
    if (!before || !anchor) return;
    const [from, to] = [before.rectOf(anchor), picture.rectOf(anchor)];
    const [dx, dy] = [from.x - to.x, from.y - to.y];
    camera.jump(camera.panned(dx * camera.position.scale, dy * camera.position.scale));
    if (!isCalm() && picture.drawing.boxes.size <= MOST_ANIMATED) animate(before, picture, dx, dy);
    const grew = to.width * to.height > from.width * from.height;
    camera.glide(grew ? camera.withRoomFor(to) : camera.showing(to));
  }

  /** All of it if that can be read; otherwise what is selected or marked, or else the start. */
  lookFirst(least = OVERVIEW): void {
    const { camera, selected } = this;
    const picture = this.picture!;
    const whole = selected ? picture.rectOf(selected) : picture.bounds;
    let position = camera.fitted(whole);
    if (position.scale < least) {
      const marked = (mark: string) =>
        picture.nodes.find(([item]) => picture.boxOf(item)!.paint?.mark === mark);
      const target = selected ? undefined : (marked("alert") ?? marked("changed"));
      const across = camera.fitted({ ...whole, height: 1 }, OVERVIEW, LEGIBLE).scale;
      position = camera.fitted(target?.[1] ?? whole, across, across);
      if (!target && this.startsLeft) position = camera.showing({ ...whole, width: 1 }, position);
    }
    camera.jump(camera.neverBlank(position));
    this.firstPosition = camera.position;
  }

  /** For a first view that has grown a little: what was all in sight stays so. */
  lookAgain(): void {
    this.camera.measure();
    this.lookFirst(OVERVIEW * 0.8);
  }

  boxAt(target: EventTarget | null): Box | undefined {
    const element = (target as Element | null)?.closest(".node, .outline, .tag, .port");
    return [...(this.picture?.drawing.boxes ?? [])].find(([, drawn]) => drawn === element)?.[0];
  }

  light(lights: Lights): void {
    const { picture, screen } = this;
    this.selected = lights.selected;
    if (!picture) return;
    highlight(picture, lights);
    const [box] = picture.boxesOf(lights.selected);
    if (box) screen.setAttribute("aria-activedescendant", picture.drawing.boxes.get(box)!.id);
    else screen.removeAttribute("aria-activedescendant");
  }

  private onResize() {
    const { camera, picture, selected } = this;
    const before = camera.size;
    camera.measure();
    if (!picture || `${before}` === `${camera.size}`) return;
    if (this.isAtFirstPosition) return this.lookFirst();
    camera.glide(selected ? camera.showing(picture.rectOf(selected), camera.goal) : camera.goal);
  }
}

/** Boxes slide from where they were, `[dx, dy]` away in the new picture; the rest fades in. */
function animate(before: Picture, after: Picture, dx: number, dy: number) {
  const fadeIn = (element: Element) =>
    element.animate(
      [
        { opacity: 0, offset: 0 },
        { opacity: 0, offset: 0.3 },
      ],
      MOTION.duration,
    );
  after.drawing.element.querySelectorAll(".grounds, .arrows, .labels").forEach(fadeIn);
  for (const [box, element] of after.drawing.boxes) {
    const old = before.boxOf(box.item);
    if (!old) {
      fadeIn(element);
      continue;
    }
    const [from, to] = [before.layout.rects.get(old)!, after.layout.rects.get(box)!];
    const at = (x: number, y: number) => `translate(${x}px, ${y}px)`;
    element.animate({ transform: [at(from.x - dx, from.y - dy), at(to.x, to.y)] }, MOTION);
    if (box.face.role !== "outline") continue;
    const sizes = [from, to].map(({ width, height }) => ({
      width: `${width}px`,
      height: `${height}px`,
    }));
    element.querySelector(".shape")!.animate(sizes, MOTION);
  }
}
