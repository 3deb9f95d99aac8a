// The tabs beside the canvas. Each keeps its content, so what the user expanded stays expanded.
import { byId, fill, html, roving } from "../dom";
import type { Child } from "../dom";
import type { Navigation } from "../navigation";
import type { Viewer } from "../viewer";
import { inspectorPanel } from "./inspector";
import { findingsPanel, overlayPanel, updateRanking } from "./overlay";
import { sourcePanel, updateLines } from "./source";
import { tablePanel } from "./table";

type Name = "Details" | "Overlay" | "Findings" | "Table" | "Source";

interface Tab {
  build(viewer: Viewer, navigation: Navigation): Child[] | Promise<Child[]>;
  /** What its content was built for; when that differs, it is built again. */
  subject?(viewer: Viewer): unknown[];
  update?(viewer: Viewer, panel: HTMLElement): unknown;
}

const TABS: Record<Name, Tab> = {
  Details: {
    build: inspectorPanel,
    subject: ({ selected, canvas }) => [selected, selected && canvas.picture],
  },
  Overlay: { build: overlayPanel, subject: ({ overlay }) => [overlay], update: updateRanking },
  Findings: { build: findingsPanel },
  Table: { build: tablePanel },
  Source: { build: sourcePanel, update: updateLines },
};

/** Below the first width the panel waits until it has something to say. */
const [ROOMY, PHONE] = [1700, 640];

export class Sidebar {
  private tab: Name;
  /** The user has closed it, so selecting leaves it closed. */
  private isDismissed = false;
  private readonly element = byId("sidebar");
  private readonly parts = new Map<Name, { button: HTMLElement; panel: HTMLElement }>();
  private readonly subjects = new Map<Name, unknown[]>();

  constructor(
    private readonly viewer: Viewer,
    private readonly navigation: Navigation,
  ) {
    const { colouring, findings, overlays } = viewer.program.start;
    this.tab = colouring ? "Overlay" : findings.length ? "Findings" : "Details";
    this.element.hidden = innerWidth < (this.tab === "Details" ? ROOMY : PHONE);
    const counts: Partial<Record<Name, number>> = {
      Overlay: overlays.length,
      Findings: findings.length,
    };
    for (const name of Object.keys(TABS) as Name[]) {
      if (counts[name] !== 0) this.add(name, name === "Findings" ? ` (${findings.length})` : "");
    }
    roving(byId("tabs"), ["ArrowLeft", "ArrowRight"]);
    byId("dismiss").addEventListener("click", () => {
      this.toggle();
      viewer.canvas.screen.focus();
    });
    const grip = byId("grip");
    grip.addEventListener("pointerdown", ({ pointerId }) => grip.setPointerCapture(pointerId));
    grip.addEventListener("pointermove", ({ pointerId, clientX }) => {
      if (grip.hasPointerCapture(pointerId))
        byId("columns").style.setProperty("--side", `${innerWidth - clientX}px`);
    });
    viewer.on(["coloured"], () => {
      if (viewer.colouring && !this.isDismissed) this.show("Overlay");
    });
    viewer.on(["drawn"], () => void this.refresh());
    // A list that the user is going down stays. Not every browser gives a clicked button the focus.
    let isInUse = false;
    for (const event of ["pointerdown", "keydown"])
      addEventListener(
        event,
        ({ target }) => (isInUse = this.element.contains(target as Node)),
        true,
      );
    viewer.on(["selected"], () => {
      const stays = isInUse || (this.tab === "Source" && !this.element.hidden);
      if (viewer.selected && !this.isDismissed && !stays) this.show("Details");
      else void this.refresh();
    });
  }

  show(tab: Name): void {
    this.tab = tab;
    this.element.hidden = false;
    void this.refresh();
  }

  toggle(): void {
    this.element.hidden = this.isDismissed = !this.element.hidden;
    void this.refresh();
  }

  private add(name: Name, suffix: string) {
    const [tabId, panelId] = [`tab-${name}`, `panel-${name}`];
    const click = () => this.show(name);
    const button = html(
      "button",
      { id: tabId, role: "tab", "aria-controls": panelId, "data-member": "", click },
      name + suffix,
    );
    const roles = { id: panelId, role: "tabpanel", "aria-labelledby": tabId, tabindex: 0 };
    const panel = html("div", { ...roles, hidden: "" });
    byId("tabs").append(button);
    byId("panel").append(panel);
    this.parts.set(name, { button, panel });
  }

  private async refresh() {
    const { tab, viewer } = this;
    byId("side").ariaPressed = `${!this.element.hidden}`;
    byId("columns").dataset.tab = this.element.hidden ? "" : tab;
    if (this.element.hidden) return;
    for (const [name, { button, panel }] of this.parts) {
      button.ariaSelected = `${name === tab}`;
      panel.hidden = name !== tab;
    }
    const { panel } = this.parts.get(tab)!;
    const { build, subject, update } = TABS[tab];
    const [before, now] = [this.subjects.get(tab), subject?.(viewer) ?? []];
    const hadFocus = panel.contains(document.activeElement);
    if (!before || now.some((part, at) => part !== before[at])) {
      this.subjects.set(tab, now);
      const content = await build(viewer, this.navigation);
      if (this.subjects.get(tab) !== now) return;
      fill(panel, ...content);
      if (now[0] !== before?.[0]) panel.scrollTop = 0;
    }
    await update?.(viewer, panel);
    if (hadFocus && document.activeElement === document.body) panel.focus({ preventScroll: true });
  }
}
