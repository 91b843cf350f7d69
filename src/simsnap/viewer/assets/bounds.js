// Chooses the part of the world to show.

const BACKDROP_RATIO = 4;

/** The least and greatest finite coordinate on each axis, or null without any. */
export function boundsOf(points) {
  const bounds = [0, 1, 2].map(() => [Infinity, -Infinity]);
  for (const point of points) {
    if (!point.every(Number.isFinite)) continue;
    bounds.forEach((ends, axis) => {
      ends[0] = Math.min(ends[0], point[axis]);
      ends[1] = Math.max(ends[1], point[axis]);
    });
  }
  return bounds[0][0] < Infinity ? bounds : null;
}

export const extentOf = (bounds) => Math.max(...bounds.map(([low, high]) => high - low));
export const centreOf = (bounds) => bounds.map(([low, high]) => (low + high) / 2);

const corners = (bounds) => [0, 1].map((end) => bounds.map((ends) => ends[end]));
export const union = (boxes) => boundsOf(boxes.flatMap(corners));

/** The size past which a body, such as the ground, dwarfs all the smaller ones together. */
export function backdropSize(boxes) {
  const sorted = boxes.toSorted((a, b) => extentOf(a) - extentOf(b));
  let [size, smaller] = [Infinity, null];
  for (const box of sorted) {
    const room = smaller ? BACKDROP_RATIO * extentOf(smaller) : 0;
    if (room && extentOf(box) > room) size = room;
    smaller = smaller ? union([smaller, box]) : box;
  }
  return size;
}

/** Of a world far larger than what moves in it, such as a long track, the part around that. */
export function around(moving, world) {
  const reach = Math.max(BACKDROP_RATIO * extentOf(moving), extentOf(world) / 10);
  return centreOf(moving).map((middle, axis) => [
    Math.max(world[axis][0], middle - reach),
    Math.min(world[axis][1], middle + reach),
  ]);
}

/** A box around `needed`. The last one is kept while it fits, so that motion is seen as motion. */
export function steadyBounds(needed, last) {
  const holds = last?.every(
    ([low, high], axis) => low <= needed[axis][0] && needed[axis][1] <= high,
  );
  const extent = extentOf(needed) || 1;
  if (holds && extentOf(last) < 2.5 * extent) return last;
  return needed.map(([low, high]) => {
    const margin = Math.max(0.08 * extent, (0.3 * extent - (high - low)) / 2);
    return [low - margin, high + margin];
  });
}
