// Running the layout engine off the main thread, one request at a time.
import { html } from "../dom";
import type { Engine } from "./engine";

type Answer = Awaited<ReturnType<Engine>>;

/** A request that has run this long is stopped when the view changes: a new worker is quicker. */
const PATIENCE_MS = 400;

export class Runner {
  private worker?: Worker;
  private inPage?: Engine;
  /** A level that has not changed is not laid out again. */
  private readonly known = new Map<string, Answer>();
  private waiting: { dot: string; since: number; settle: (answer: Answer | null) => void }[] = [];

  constructor(private readonly source: string) {
    this.start(false);
  }

  /** Null if it was interrupted. */
  async run(dot: string): Promise<Answer | null> {
    const answer = this.known.get(dot) ?? (await this.ask(dot));
    if (answer) this.known.set(dot, answer);
    return answer;
  }

  /** Give up the requests under way, if they are slow. */
  interrupt(): void {
    if (this.waiting.length && performance.now() - this.waiting[0].since > PATIENCE_MS)
      this.start(false);
  }

  private ask(dot: string): Promise<Answer | null> {
    if (this.inPage) return this.inPage(dot);
    this.worker!.postMessage(dot);
    return new Promise((settle) => this.waiting.push({ dot, since: performance.now(), settle }));
  }

  private start(resumes: boolean) {
    this.worker?.terminate();
    for (const { settle } of resumes ? [] : this.waiting.splice(0)) settle(null);
    try {
      this.worker = new Worker(
        URL.createObjectURL(new Blob([this.source], { type: "text/javascript" })),
      );
    } catch {
      return this.moveToPage();
    }
    this.worker.onerror = () => this.moveToPage();
    this.worker.onmessage = ({ data }: MessageEvent<Answer>) => {
      this.waiting.shift()?.settle(data);
      if (data.error) this.start(true); // A trap leaves Graphviz's memory in any state.
    };
    for (const { dot } of this.waiting) this.worker.postMessage(dot);
  }

  private moveToPage() {
    document.head.append(html("script", {}, this.source));
    const engine = (this.inPage = (globalThis as { jpvizEngine?: Engine }).jpvizEngine!);
    for (const { dot, settle } of this.waiting.splice(0)) void engine(dot).then(settle);
  }
}
