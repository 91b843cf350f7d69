// The scene at the selected snapshot, with the compared one laid over it.

import { bodiesIn } from "bodies.js";
import { around, backdropSize, boundsOf, centreOf, extentOf, steadyBounds, union } from "bounds.js";
import { byId, counted } from "dom.js";
import { geometryOf, placement, planeGeometry } from "geometry.js";
import { flatTraces, solidTraces } from "traces.js";
import { zoomKeeper } from "zoom.js";

const MANY_BODIES = 300;

export function scene(store, change) {
  const [chart, note, up] = ["drawing", "scene-note", "up"].map(byId);
  const hasWebGL = Boolean(document.createElement("canvas").getContext("webgl"));
  up.onchange = () => change({});
  let [drawn, bounds] = [{}, null];
  const draw = zoomKeeper(chart, () => {
    drawn.up = null;
    change({});
  });

  return async function show({ selected, compared }) {
    const [frame, other] = [store.frames[selected], store.frames[compared]];
    if (drawn.frame === frame && drawn.other === other && drawn.up === up.value) return;
    const { parts, abridged } = partsIn(store, selected);
    if (!drawn.frame) up.value = likelyUp(frame, parts);
    drawn = { frame, other, up: up.value };
    const overlay = other ? partsIn(store, compared).parts : [];
    const all = [...parts, ...overlay];
    const flat = all.every((part) => part.flat);

    const needed = markBackdrops(all, flat);
    chart.hidden = !needed;
    byId("up-choice").hidden = flat;
    note.textContent = [
      needed ? counted(parts.length, "object") : "Nothing here has a position or a shape.",
      abridged ? `${counted(abridged, "array")} too large for the page` : "",
      flat || hasWebGL ? "" : "this browser has no WebGL",
    ]
      .filter(Boolean)
      .join("; ");
    if (!needed) return;
    bounds = steadyBounds(needed, bounds);
    for (const part of parts.filter(isPlane)) {
      Object.assign(part, planeGeometry(part.body, centreOf(bounds), extentOf(bounds)));
    }
    const traces = flat ? flatTraces : solidTraces;
    const layout = flat ? flatLayout(bounds) : solidLayout(bounds, up.value);
    const layers = [
      ...traces(parts, false, up.value),
      ...traces(moved(overlay, parts), true, up.value),
    ];
    await draw(layers, layout, flat ? "flat" : up.value);
  };
}

const isPlane = (part) => part.body.shape === "plane" && !part.flat;

function partsIn(store, frame) {
  const { bodies, abridged } = bodiesIn(store, frame);
  const parts = bodies.map((body) => {
    const geometry = geometryOf(body, bodies.length > MANY_BODIES);
    return { ...geometry, body, flat: body.flat, bounds: boundsOf(geometry.points) };
  });
  return { parts: parts.filter((part) => part.bounds), abridged };
}

/** What stands still would only flicker against itself. */
function moved(overlay, parts) {
  const before = new Map(parts.map((part) => [part.body.node, part.points]));
  return overlay.filter((part) => {
    const points = before.get(part.body.node);
    const same = (point, at) => point.every((x, axis) => x === points[at][axis]);
    return !isPlane(part) && !(points?.length === part.points.length && part.points.every(same));
  });
}

/** Marks planes and huge bodies, and gives the bounds of the rest with what they stand on. */
function markBackdrops(parts, flat) {
  const limit = backdropSize(parts.filter((part) => !isPlane(part)).map((part) => part.bounds));
  for (const part of parts) part.backdrop = isPlane(part) || extentOf(part.bounds) > limit;
  const subjects = parts.filter((part) => !part.backdrop);
  const world = union((subjects.length ? subjects : parts).map((part) => part.bounds));
  const moving = union(subjects.filter((part) => part.body.moves).map((part) => part.bounds));
  const bounds = moving ? around(moving, world) : world;
  if (!bounds || flat) return bounds;
  const centre = centreOf(bounds);
  const nearest = (part) =>
    isPlane(part)
      ? planeGeometry(part.body, centre, 0).points[0]
      : part.bounds.map(([low, high], axis) => Math.min(Math.max(centre[axis], low), high));
  const isNear = (point) =>
    Math.hypot(...point.map((x, at) => x - centre[at])) < 4 * extentOf(bounds);
  const footholds = parts
    .filter((part) => part.backdrop)
    .map(nearest)
    .filter(isNear);
  return union([bounds, ...footholds.map((point) => boundsOf([point]))]);
}

/** SOFA's scenes have y up by custom; elsewhere a ground plane tells. */
function likelyUp(frame, parts) {
  const ground = parts.find(isPlane)?.body;
  if (!ground) return frame.engines.some((engine) => /^sofa/i.test(engine)) ? "y" : "z";
  const place = placement(ground);
  return Math.abs(place([0, 0, 1])[1] - place([0, 0, 0])[1]) > 0.9 ? "y" : "z";
}

function flatLayout([x, y]) {
  return {
    dragmode: "pan",
    margin: { l: 36, r: 10, t: 4, b: 24 },
    xaxis: { range: [...x], zeroline: false },
    yaxis: { range: [...y], zeroline: false, scaleanchor: "x" },
  };
}

function solidLayout(bounds, up) {
  // Plotly's turntable always has its third axis up.
  const names = up === "y" ? "zxy" : "xyz";
  const diagonal = Math.hypot(...bounds.map(([low, high]) => high - low));
  const scene = {
    aspectmode: "manual",
    aspectratio: {},
    camera: { eye: { x: 1.05, y: up === "y" ? 0.75 : -1.3, z: 0.7 } },
  };
  [..."xyz"].forEach((slot, position) => {
    const [low, high] = bounds["xyz".indexOf(names[position])];
    scene.aspectratio[slot] = (1.15 * (high - low)) / diagonal;
    scene[`${slot}axis`] = {
      range: [low, high],
      title: { text: names[position] },
      showspikes: false,
      zeroline: false,
      nticks: 6,
    };
  });
  return { scene, margin: { l: 0, r: 0, t: 0, b: 0 } };
}
