// Finds what can be drawn in a frame, by the names of its data; docs/viewer.md lists them.

import { isSofa, sofaBodies } from "sofa.js";

const CORNERS = { triangles: 3, quads: 4, tetrahedra: 4, hexahedra: 8, edges: 2 };

/**
 * Each body has a `path`, a `shape`, and `points` (an array of coordinates) with their
 * `dimensions`. A shape has one point; its `size`, `vertices` and rotation follow the tree's.
 */
export function bodiesIn(store, frame) {
  const bodies = [];
  let abridged = 0;

  function rows(node, name, width) {
    const value = store.value(node.data.get(name), frame);
    if (!value?.numeric || !value.size) return null;
    if (value.abridged) return (abridged++, null);
    const flat = Array.from(value.elements(), Number);
    width ??= value.shape.at(-1) ?? 1;
    const length = Math.floor(flat.length / width);
    return Array.from({ length }, (_, row) => flat.slice(row * width, (row + 1) * width));
  }

  function cellsOf(node, count, read = rows) {
    const isPoint = (at) => Number.isInteger(at) && at >= 0 && at < count;
    const found = Object.entries(CORNERS)
      .map(([name, corners]) => [name, read(node, name, corners)])
      .filter(([, cells]) => cells?.every((cell) => cell.every(isPoint)));
    return found.length ? Object.fromEntries(found) : null;
  }

  function shaped(node, shape) {
    const vertices = rows(node, "vertices");
    if (vertices && ![2, 3].includes(vertices[0].length)) return null;
    const position = rows(node, "position")?.[0] ?? vertices?.[0].map(() => 0);
    if (![2, 3].includes(position?.length)) return null;
    return {
      shape,
      points: [position],
      vertices: vertices ?? [],
      cells: vertices && cellsOf(node, vertices.length),
      size: rows(node, "size")?.[0] ?? [],
      angle: rows(node, "angle")?.[0][0] ?? 0,
      orientation: rows(node, "orientation", 4)?.[0],
    };
  }

  function cloud(node) {
    // A loader holds a mesh as it is in its file, not as it is in the scene.
    if (store.format(node, frame)?.type.endsWith("Loader")) return null;
    const points = rows(node, "position");
    if (![2, 3, 7].includes(points?.[0].length)) return null;
    let cells = cellsOf(node, points.length);
    if (node.kind === "component" && points.length > 1) {
      for (const sibling of node.parent?.below ?? []) {
        if (sibling.isNode) cells ??= cellsOf(sibling, points.length);
      }
    }
    return { shape: cells ? "mesh" : "points", points, cells, loose: true };
  }

  store.fields.forEach((node, id) => {
    if (!node.isNode || isSofa(node)) return;
    if (!node.data.has("position") && !node.data.has("vertices")) return;
    const shape = store.value(node.data.get("shape"), frame);
    const body = shape?.code === "text" ? shaped(node, shape.text) : cloud(node);
    const moves = node.data.get("position")?.everChanges;
    if (body) bodies.push({ ...body, node, id, moves, flat: body.points[0].length === 2 });
  });
  const ofSofa = sofaBodies(store, frame, rows, cellsOf).map((body) => ({
    ...body,
    shape: body.cells ? "mesh" : "points",
    loose: true,
    id: store.fields.indexOf(body.node),
    flat: body.points[0].length === 2,
  }));
  return { bodies: [...withoutStandIns(bodies), ...ofSofa], abridged };
}

/** Leaves out points that only repeat a body that is drawn anyway. */
function withoutStandIns(bodies) {
  const hasShapeBelow = new Set(
    bodies.filter((body) => !body.loose).flatMap(({ node }) => [node.parent, node.parent?.parent]),
  );
  // Beside the component that moves, loaders and topologies hold the rest positions.
  const isSimulated = (body) => body.loose && body.node.data.has("velocity");
  const hasMoving = new Set(bodies.filter(isSimulated).map(({ node }) => node.parent));
  return bodies.filter((body) => {
    if (!body.loose) return true;
    if (body.points.length === 1) return !hasShapeBelow.has(body.node);
    return isSimulated(body) || body.node.kind !== "component" || !hasMoving.has(body.node.parent);
  });
}
