// The program in the page. All but the first picture and the cards is decoded on first use.
import { entry, lazy } from "./model/collections";
import { section } from "./model/data";
import type {
  DetailsData,
  LevelsData,
  OverlayData,
  SceneData,
  Start,
  TableData,
} from "./model/data";
import { Details } from "./model/details";
import { Item } from "./model/items";
import { Levels } from "./model/levels";
import { Overlay } from "./model/overlay";
import { Scene } from "./model/scene";
import { Index } from "./search/index";

export class Program {
  readonly top: Item;
  readonly levels = lazy(async () => new Levels(await section<LevelsData>("levels")));
  readonly details = lazy(async () => new Details(await section<DetailsData>("details")));
  readonly tables = lazy(() => section<TableData[]>("tables"));
  readonly index = lazy(
    async () => new Index(this.top, await this.details(), this.start.findings, await this.tables()),
  );
  private readonly overlays = new Map<string, Promise<Overlay>>();

  private constructor(
    readonly start: Start,
    scene: Scene,
  ) {
    this.top = Item.top(scene, start.joined);
  }

  static async read(): Promise<Program> {
    const [start, scene] = await Promise.all([
      section<Start>("start"),
      section<SceneData>("scene"),
    ]);
    return new Program(start, new Scene(scene));
  }

  /** With no name it colours nothing, but still has the marks. */
  overlay(name: string): Promise<Overlay> {
    const number = this.start.overlays.findIndex((known) => known.name === name) + 1;
    return entry(
      this.overlays,
      name,
      async () => new Overlay(await section<OverlayData>(`overlay${number}`)),
    );
  }
}
