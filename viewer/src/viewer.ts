// The state of the view, and every change to it. Panels and controls listen and call.
import { Canvas } from "./canvas/canvas";
import { diagramOf } from "./canvas/diagram";
import type { Arrow } from "./canvas/diagram";
import { Pen } from "./canvas/draw";
import { layOut } from "./canvas/layout";
import { Picture } from "./canvas/picture";
import type { Runner } from "./canvas/runner";
import { announce, say } from "./dom";
import { readFragment, writeFragment } from "./fragment";
import { append } from "./model/collections";
import { itemAt, shown } from "./model/items";
import type { Item } from "./model/items";
import type { Overlay } from "./model/overlay";
import type { Program } from "./program";
import { search } from "./search/matches";
import type { Matches } from "./search/matches";

export type Change = "drawn" | "selected" | "found" | "coloured" | "moved" | "stepping" | "stepped";

export class Viewer {
  readonly canvas: Canvas;
  colouring = "";
  query = "";
  selected?: Item;
  matches?: Matches;
  /** Of the picture in sight. */
  overlay?: Overlay;
  pen: Pen;
  /** The way along which a value has been followed. */
  private path = new Set<Arrow>();
  private open = new Set<string>();
  /** Opened only to reveal something, so the next reveal may close them. */
  private borrowed = new Set<string>();
  private drawings = 0;
  private tasks = 0;
  private latestStep = "";
  private readonly listeners = new Map<Change, (() => void)[]>();

  constructor(
    readonly program: Program,
    private readonly runner: Runner,
  ) {
    const [, , , turns] = program.start.picture;
    this.canvas = new Canvas(program.start.across || turns, () => this.tell("moved"));
    this.pen = new Pen(program.start, false);
  }

  readonly isOpen = (item: Item): boolean => {
    if (item.isJoined && item.ancestors.some(this.isPlain)) return true;
    return item.canToggle ? this.open.has(item.id) : item.card.inline;
  };

  /** It shows its own level, where the first picture would leave something out. */
  readonly isPlain = ({ id }: Item) => this.open.has(`${id}!`);

  on(changes: Change[], listener: () => void): void {
    for (const change of changes) append(this.listeners, change, listener);
  }

  get isBusy(): boolean {
    return this.tasks > 0;
  }

  /** The position is that of the middle of the screen, so that it suits any window. */
  get fragment(): string {
    const { open, colouring, query, selected } = this;
    const { camera } = this.canvas;
    const position = camera.panned(-camera.size[0] / 2, -camera.size[1] / 2);
    return writeFragment(
      { open, colouring, query, position, selected: selected?.id ?? "" },
      this.program.start,
    );
  }

  /** One step that Back undoes. Steps in a row that have the same `name` count as one. */
  async step(change: () => unknown, name = ""): Promise<void> {
    if (this.isBusy) return void (await this.busy(change));
    if (!name || name !== this.latestStep) this.tell("stepping");
    this.latestStep = name;
    say("");
    await this.busy(change);
  }

  restore(fragment: string): Promise<void> {
    const { start, top } = this.program;
    const { open, colouring, selected, query, position } = readFragment(fragment, start);
    [this.open, this.colouring, this.latestStep] = [open, colouring, ""];
    this.borrowed.clear();
    this.selected = shown(top, this.isOpen).find(({ id }) => id === selected);
    return this.busy(async () => {
      if (query !== this.query) await this.find(query);
      if (!(await this.draw())) return;
      // The panels take room from the canvas, so they come before the camera is placed.
      this.select(this.selected);
      const { camera } = this.canvas;
      camera.measure();
      const wanted = position && camera.panned(camera.size[0] / 2, camera.size[1] / 2, position);
      // A position from before the file was saved again may show nothing.
      if (wanted && camera.neverBlank(wanted) === wanted) camera.jump(wanted);
      else this.canvas.lookFirst();
    });
  }

  async toggle(item: Item): Promise<void> {
    if (!item.canToggle || !this.canvas.picture?.boxOf(item)) return;
    await this.step(async () => {
      this.borrowed.clear();
      if (this.open.delete(item.id)) {
        this.open.delete(`${item.id}!`);
        if (item.holds(this.selected)) this.selected = item;
      } else {
        // One click goes through whatever holds only one group.
        for (let at: Item | undefined = item; at?.children.length;) {
          this.open.add(at.id);
          const only: Item | undefined = at.children.length === 1 ? at.children[0] : undefined;
          at = only && (only.card.inline || only.card.isNamed) ? only : undefined;
        }
      }
      if (await this.draw(item)) this.tell("selected");
    });
  }

  select(item: Item | undefined, path: Iterable<Arrow> = []): void {
    this.selected = item;
    this.path = new Set(path);
    this.light();
    this.tell("selected");
  }

  /** Open down to an item, select it and look at it. */
  async reveal(wanted: Item | undefined, name = "", path: Iterable<Arrow> = []): Promise<void> {
    if (!wanted) return;
    const item = wanted.card.inline
      ? (wanted.ancestors.findLast((a) => a.canToggle) ?? wanted)
      : wanted;
    await this.step(async () => {
      const closed = item.ancestors.filter((above) => !this.isOpen(above));
      if (closed.length) {
        // Stepping through a list would otherwise open more and more of the program.
        for (const id of this.borrowed) this.open.delete(id);
        const needed = item.ancestors.filter((above) => !this.isOpen(above));
        this.borrowed = new Set(needed.map(({ id }) => id));
        for (const id of this.borrowed) this.open.add(id);
      }
      this.selected = item;
      if ((closed.length || this.tasks > 1) && !(await this.draw(closed[0]))) return;
      if (!this.canvas.picture!.boxesOf(item).length) {
        const frame = this.canvas.picture!.frameAround(item) ?? this.program.top;
        this.open.add(`${frame.id}!`);
        this.borrowed.add(`${frame.id}!`);
        if (!(await this.draw(frame))) return;
      }
      this.select(item, path);
      this.canvas.camera.measure();
      // What has just been opened is looked at closely; otherwise the picture stays if it can.
      const least = closed.length ? Infinity : undefined;
      this.canvas.camera.bringIntoView(this.canvas.picture!.rectOf(item), least);
    }, name);
  }

  /** What is open now stays open when something else is revealed. */
  keepOpen(): void {
    this.borrowed.clear();
  }

  revealPlace(place: string): Promise<void> {
    return this.reveal(itemAt(this.program.top, place));
  }

  async find(query: string): Promise<void> {
    this.query = query;
    const index = await this.program.index();
    if (query !== this.query) return;
    const start = performance.now();
    this.matches = query.trim() ? search(query, index) : undefined;
    this.light();
    this.tell("found");
    performance.measure("search", { start });
  }

  colourBy(name: string): Promise<void> {
    return this.step(async () => {
      this.colouring = name;
      const isUnmoved = this.canvas.isAtFirstPosition;
      if (!(await this.draw(this.selected ?? this.nodeInTheMiddle()))) return;
      this.tell("coloured");
      if (isUnmoved) this.canvas.lookAgain();
    });
  }

  setDark(isDark: boolean): void {
    document.documentElement.classList.toggle("dark", isDark);
    this.pen = new Pen(this.program.start, isDark);
    document.body.style.setProperty("--paper", this.pen.theme.paper);
    const layout = this.canvas.picture?.layout;
    if (!layout) return;
    this.canvas.show(new Picture(layout, this.pen.draw(layout)));
    this.light();
    this.tell("drawn");
  }

  fit(): void {
    const { camera, picture } = this.canvas;
    if (picture) camera.glide(camera.fitted(picture.bounds));
  }

  private nodeInTheMiddle(): Item | undefined {
    const { camera, picture } = this.canvas;
    const [width, height] = camera.size;
    const nodes = (picture?.nodes ?? []).map(([item, rect]) => {
      const { x, y } = camera.onScreen(rect);
      return { item, distance: Math.hypot(x - width / 2, y - height / 2) };
    });
    return nodes.sort((a, b) => a.distance - b.distance)[0]?.item;
  }

  private light() {
    const { selected, matches, path } = this;
    this.canvas.light({ selected, matches, path });
  }

  private async busy(work: () => unknown) {
    this.tasks++;
    document.body.ariaBusy = "true";
    try {
      await work();
    } finally {
      if (!--this.tasks) {
        document.body.ariaBusy = "false";
        this.tell("stepped");
      }
    }
  }

  /** False if a later drawing took its place. */
  private async draw(anchor?: Item): Promise<boolean> {
    const { start, top, levels } = this.program;
    const turn = ++this.drawings;
    this.runner.interrupt();
    announce("Laying out…");
    const overlay = await this.program.overlay(this.colouring);
    const view = {
      isOpen: this.isOpen,
      isPlain: this.isPlain,
      overlay,
      fonts: start.fonts,
      levels,
    };
    const own = this.isPlain(top) ? await levels() : undefined;
    const diagram = await diagramOf(top, own?.of(top) ?? start.picture, (own ?? start).faces, view);
    const layout = await layOut(diagram, this.runner);
    if (!layout || turn !== this.drawings) return false;
    this.overlay = overlay;
    this.path.clear();
    this.canvas.show(new Picture(layout, this.pen.draw(layout)), anchor);
    this.light();
    announce(diagram.boxes.length ? "" : "This program has no inputs, operations or outputs.");
    this.tell("drawn");
    performance.mark("drawn");
    return true;
  }

  private tell(change: Change) {
    for (const listener of this.listeners.get(change) ?? []) listener();
  }
}
