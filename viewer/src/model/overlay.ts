// Looking up the paint that Python chose for an item.
import { entry } from "./collections";
import type { OverlayData, Paint } from "./data";
import type { Item, Site } from "./items";

export class Overlay {
  private readonly calls = new Map<Site, number>();

  constructor(readonly data: OverlayData) {}

  paint({ scene, site, card }: Item): Paint {
    const { calls, paints } = this.data;
    return paints[calls[this.callOf(site)][0][card.row - scene.starts[site.body]]];
  }

  private callOf(site: Site): number {
    const { region } = site;
    if (!region) return 0;
    return entry(this.calls, site, () => {
      const [, inner] = this.data.calls[this.callOf(region.site)];
      return inner.find(([card]) => card === region.card.row)![1];
    });
  }
}
