// Merges the parts of a scene into a few plotly traces, since each trace is costly.

import { COMPARED, PALETTE, SELECTED, plain } from "chart.js";

const COLOURS = [...PALETTE, "#c3cad3"];
const GOLDEN_RATIO = (1 + Math.sqrt(5)) / 2;
const GAP = [null, null, null];
// Without the zero epsilons, plotly leaves small faces unlit.
const LIGHTING = {
  ambient: 0.6,
  diffuse: 0.6,
  specular: 0.1,
  facenormalsepsilon: 0,
  vertexnormalsepsilon: 0,
};

/** A place in COLOURS. Ids come at regular intervals, so they are scattered first. */
function shadeOf({ backdrop, body }) {
  return backdrop ? PALETTE.length : Math.floor(((body.id * GOLDEN_RATIO) % 1) * PALETTE.length);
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
  const groups = Map.groupBy(parts, (part) => (isOverlay ? COMPARED : COLOURS[shadeOf(part)]));
  return [...groups].flatMap(([color, group]) =>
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
        ...gather(
          group.filter((part) => part.lines),
          segmentsOf,
          axes,
        ),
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
  const meshes = parts.filter((part) => part.triangles);
  const color = isOverlay ? COMPARED : SELECTED;
  const surfaces = (group, opacity) => ({
    type: "mesh3d",
    ...gather(group, pointsOf, axes),
    ...cornersOf(group),
    ...(isOverlay ? { color, opacity: 0.45 } : { ...coloursOf(group), opacity }),
    flatshading: true,
    lighting: LIGHTING,
    lightposition: { x: 3000, y: 8000, z: 10000 },
  });
  const { solid = [], clear = [] } = Object.groupBy(meshes, ({ body }) =>
    body.clear ? "clear" : "solid",
  );
  return present([
    surfaces(solid, 1),
    surfaces(clear, 0.3),
    {
      type: "scatter3d",
      ...gather(parts, linesOf, axes),
      mode: "lines",
      line: { color, width: 4 },
    },
    {
      type: "scatter3d",
      ...gather(parts.filter(isDots), pointsOf, axes),
      mode: "markers",
      marker: { color, size: 3 },
    },
  ]);
}

/** Numbers on a colour scale, which plotly takes much faster than a colour for each point. */
function coloursOf(meshes) {
  const last = COLOURS.length - 1;
  return {
    intensity: meshes.flatMap((part) => Array(part.points.length).fill(shadeOf(part))),
    colorscale: COLOURS.map((colour, shade) => [shade / last, colour]),
    cmin: 0,
    cmax: last,
    showscale: false,
  };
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
