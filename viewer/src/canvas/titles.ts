// Sliding an outline's title along its edge, to where no arrow runs through it.
import type { Point, Rect, Route } from "./layout";

const SAMPLES = 24;
const CLEARANCE = 4;

/** How far to the right a title should move, with `room` to do so; 0 if nowhere is clear. */
export function slideOf(title: Rect, room: number, routes: Iterable<Route>): number {
  const crossings = [...routes]
    .flatMap(({ points, tip }) => [...along(points), tip])
    .filter(([, y]) => title.y <= y && y <= title.y + title.height)
    .map(([x]) => x - title.x)
    .sort((a, b) => a - b);
  let shift = 0;
  for (const x of crossings)
    if (shift - CLEARANCE < x && x < shift + title.width + CLEARANCE) shift = x + CLEARANCE;
  return shift <= room ? shift : 0;
}

function* along(points: Point[]): Generator<Point> {
  for (let first = 0; first + 3 < points.length; first += 3) {
    for (let step = 0; step <= SAMPLES; step++) {
      const [t, u] = [step / SAMPLES, 1 - step / SAMPLES];
      const weights = [u ** 3, 3 * t * u ** 2, 3 * t ** 2 * u, t ** 3];
      const at = (axis: number) =>
        weights.reduce((sum, weight, n) => sum + weight * points[first + n][axis], 0);
      yield [at(0), at(1)];
    }
  }
}
