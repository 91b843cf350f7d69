// Merges the parts of a scene into a few plotly traces, since each trace is costly.

import { COMPARED, PALETTE, plain } from "chart.js";

const BACKDROP = "#c3cad3";
const GAP = [null, null, null];
// Without the zero epsilons, plotly leaves small faces unlit.
const LIGHTING = {
  ambient: 0.6,
  diffuse: 0.6,
  specular: 0.1,
  facenormalsepsilon: 0,
  vertexnormalsepsilon: 0,
};

function byColour(parts, isOverlay) {
  const groups = new Map();
  for (const part of parts) {
    const own = part.backdrop ? BACKDROP : PALETTE[part.body.id % PALETTE.length];
    const colour = isOverlay ? COMPARED : own;
    if (!groups.has(colour)) groups.set(colour, []);
    groups.get(colour).push(part);
  }
  return [...groups];
}

/** The coordinates and hover texts of the points that `pointsOf` gives for each part. */
function gather(parts, pointsOf, axes) {
  const trace = { x: [], y: [], z: [], text: [], hoverinfo: "text" };
  for (const part of parts) {
    const path = plain(part.body.node.path);
    for (const point of pointsOf(part)) {
      trace.x.push(point[axes[0]]);
      trace.y.push(point[axes[1]]);
      trace.z.push(point[axes[2]]);
      trace.text.push(path);
    }
  }
  return trace;
}

const isDots = (part) => !part.triangles && !part.lines && !part.outline;
const pointsOf = (part) => part.points;
const segmentsOf = ({ lines, points }) => lines.flatMap(([a, b]) => [points[a], points[b], GAP]);
const loop = (points) => [...points, points[0], GAP];
const present = (traces) => traces.filter((trace) => trace.x.length);

export function flatTraces(parts, isOverlay) {
  const axes = [0, 1, 2];
  const outlinesOf = ({ outline, triangles = [], points }) =>
    outline ? loop(points) : triangles.flatMap((corners) => loop(corners.map((at) => points[at])));
  return byColour(parts, isOverlay).flatMap(([color, group]) =>
    present([
      {
        ...gather(group, outlinesOf, axes),
        mode: "lines",
        fill: "toself",
        fillcolor: `${color}${isOverlay ? "30" : "90"}`,
        hoveron: "points",
        line: { color, width: 1, simplify: false },
      },
      {
        ...gather(group.filter((part) => part.lines), segmentsOf, axes),
        mode: "lines",
        line: { color, width: 2 },
      },
      {
        ...gather(group.filter(isDots), pointsOf, axes),
        mode: "markers",
        marker: { color, size: 5 },
      },
    ]),
  );
}

export function solidTraces(parts, isOverlay, up) {
  const axes = up === "y" ? [2, 0, 1] : [0, 1, 2];
  const linesOf = (part) => (part.lines ? segmentsOf(part) : part.outline ? loop(part.points) : []);
  return byColour(parts, isOverlay).flatMap(([color, group]) => {
    const meshes = group.filter((part) => part.triangles);
    return present([
      {
        type: "mesh3d",
        ...gather(meshes, pointsOf, axes),
        ...cornersOf(meshes),
        color,
        opacity: isOverlay ? 0.45 : 1,
        flatshading: true,
        lighting: LIGHTING,
        lightposition: { x: 3000, y: 8000, z: 10000 },
      },
      { type: "scatter3d", ...gather(group, linesOf, axes), mode: "lines", line: { color, width: 4 } },
      {
        type: "scatter3d",
        ...gather(group.filter(isDots), pointsOf, axes),
        mode: "markers",
        marker: { color, size: 3 },
      },
    ]);
  });
}

function cornersOf(meshes) {
  const corners = { i: [], j: [], k: [] };
  let start = 0;
  for (const { points, triangles } of meshes) {
    for (const [i, j, k] of triangles) {
      corners.i.push(start + i);
      corners.j.push(start + j);
      corners.k.push(start + k);
    }
    start += points.length;
  }
  return corners;
}
