// What to draw of a SOFA scene, which holds each object several times: as the mesh that is
// simulated, and as the collision and visual models that mappings move along with it.

import { boundsOf, extentOf } from "bounds.js";

const ESCAPES = { "%": "%25", ".": "%2E", "#": "%23" };

export const isSofa = (node) => Boolean(node?.data.has("printLog") && node.data.has("tags"));
const isVisual = (node) => node.data.has("vertPosIdx") && node.data.has("restPosition");
const isState = (node) => node.data.has("velocity") && node.data.has("force");
const hasFaces = ({ cells }) => Object.keys(cells ?? {}).some((name) => name !== "edges");

/** `rows` and `cellsOf` read a node's data, as in bodies.js. */
export function sofaBodies(store, frame, rows, cellsOf) {
  const classOf = (node) => store.format(node, frame).type;
  const membersOf = (node) => node.below.filter((each) => each.isNode && store.has(each, frame));

  function pathsIn(node, name) {
    const link = node.below.find((each) => each.kind === "link" && each.name === name);
    const text = store.value(link, frame)?.text ?? "";
    return ` ${text}`.split(" @").slice(1);
  }

  /** As SOFA resolves a path: a first name that the node lacks is looked for above it. */
  function follow(owner, path) {
    let at = owner.parent;
    const back = /^\[(-\d+)\]$/.exec(path);
    if (back) return membersOf(at)[membersOf(at).indexOf(owner) + Number(back[1])];
    while (path.startsWith("/") && isSofa(at.parent)) at = at.parent;
    path.split("/").forEach((name, position) => {
      if (!at || name === "" || name === ".") return;
      const escaped = name.replace(/[%.#]/g, (letter) => ESCAPES[letter]);
      const member = (node) => membersOf(node).find((each) => each.name === escaped);
      while (position === 0 && name !== ".." && !member(at) && isSofa(at.parent)) at = at.parent;
      at = name === ".." ? at.parent : member(at);
    });
    return at;
  }

  /** The owner and name of the Data that this one copies whenever SOFA reads it. */
  function parentOf(node, name) {
    const [, path, data] = /^(.*)\.([^.]*)$/.exec(pathsIn(node, `parent of ${name}`)[0]) ?? [];
    const owner = data && follow(node, path);
    return owner ? [owner, data] : [];
  }

  // A copy that nothing has read yet is empty.
  function linkedRows(node, name, width) {
    const [owner, data] = parentOf(node, name);
    return rows(node, name, width) ?? (owner && rows(owner, data, width));
  }

  function bodyOf(node) {
    const visual = isVisual(node);
    const [leader] = visual ? parentOf(node, "position") : [];
    const source = leader && isState(leader) ? leader : node;
    if (store.value(source.data.get("position"), frame)?.shape.length !== 2) return null;
    let points = linkedRows(source, "position");
    if (![2, 3, 7].includes(points?.[0].length)) return null;
    // After a cut, a visual model's own cells wait for a window to draw in.
    const meshes = pathsIn(node, "topology").map((path) => follow(node, path));
    if (!visual) meshes.push(...membersOf(node.parent).filter((m) => /Topology/.test(classOf(m))));
    let cells = null;
    for (const mesh of meshes) cells ??= mesh && cellsOf(mesh, points.length, linkedRows);
    if (visual && !cells) {
      // Along the seams of a texture, several vertices share one position.
      const seams = linkedRows(node, "vertPosIdx", 1)?.map(([at]) => points[at]);
      if (seams?.every(Boolean)) points = seams;
      cells = cellsOf(node, points.length, linkedRows);
    }
    const moves = source.data.get("position").everChanges;
    const material = store.value(node.data.get("material"), frame)?.text;
    const clear = Number(/Diffuse 1 \S+ \S+ \S+ (\S+)/.exec(material)?.[1]) < 1;
    return { points, cells, node, moves, visual, clear, inputs: source === node ? [] : [source] };
  }

  const objects = store.fields.filter((each) => each.isNode && isSofa(each) && each.parent);
  const present = objects.filter((each) => store.has(each, frame));
  const holders = present.filter((each) => isVisual(each) || isState(each));
  const bodies = new Map(holders.map((node) => [node, bodyOf(node) ?? { node, inputs: [] }]));

  for (const mapping of present.filter((each) => each.data.has("mapForces"))) {
    // A path to a node stands for its state. Nothing leads to an object without a name.
    const stateIn = (node) => (bodies.has(node) ? node : membersOf(node).find(isState));
    const nearest = (node) => (isSofa(node) ? (stateIn(node) ?? nearest(node.parent)) : null);
    const targets = (name, otherwise) =>
      pathsIn(mapping, name).map((path) => {
        const target = follow(mapping, path);
        return (target && stateIn(target)) ?? nearest(otherwise);
      });
    const inputs = ["input", "input1", "input2"].flatMap((n) => targets(n, mapping.parent.parent));
    for (const output of targets("output", mapping.parent)) {
      bodies.get(output)?.inputs.push(...inputs.filter((each) => bodies.has(each)));
    }
  }
  return oncePerObject(bodies);
}

/** Its visual models, as in SOFA's own window; or else the simulated mesh; or else all of it. */
function oncePerObject(bodies) {
  const all = [...bodies.values()].filter((body) => body.points);
  for (const body of all) {
    const above = new Set(body.inputs.map((node) => bodies.get(node)));
    for (const each of above) each?.inputs.forEach((node) => above.add(bodies.get(node)));
    body.above = [...above].filter((each) => each && each !== body);
    body.roots = [body, ...body.above].filter((each) => !each.inputs.length);
  }
  const shown = all.filter((body) => body.visual && body.cells);
  const covered = new Set(shown.flatMap((body) => body.roots));
  // What never moves needs no mapping, so its visual model is known only by its place.
  const unmapped = shown.filter((body) => !body.inputs.length).map((body) => boxOf(body));
  for (const body of all.filter((each) => unmapped.length && !each.moves && !each.visual)) {
    const box = boxOf(body);
    if (unmapped.some((other) => isAlike(box, other))) covered.add(body);
  }
  return all.filter((body) => {
    if (shown.includes(body)) return true;
    if (covered.has(body)) return false;
    const isCovered = body.roots.length && body.roots.every((root) => covered.has(root));
    return !isCovered && !body.above.some((each) => hasFaces(each) && !covered.has(each));
  });
}

const boxOf = ({ points }) => boundsOf(points.map(([x, y, z = 0]) => [x, y, z]));

function isAlike(box, other) {
  if (!box || !other) return false;
  const ends = other.flat();
  return box.flat().every((end, at) => Math.abs(end - ends[at]) <= 0.05 * extentOf(box));
}
