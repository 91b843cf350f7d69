// Turns a body into `points` in the world, with `triangles`, `lines` or an `outline` through them.

const AROUND = 16;
const BOX_CORNERS = [-1, 1].flatMap((z) => [
  [-1, -1, z],
  [1, -1, z],
  [1, 1, z],
  [-1, 1, z],
]);
const HEXAHEDRON_FACES = [
  [0, 3, 2, 1],
  [4, 5, 6, 7],
  [0, 1, 5, 4],
  [1, 2, 6, 5],
  [2, 3, 7, 6],
  [3, 0, 4, 7],
];
const TETRAHEDRON_FACES = [
  [0, 2, 1],
  [0, 1, 3],
  [1, 2, 3],
  [0, 3, 2],
];

const range = (length) => Array.from({ length }, (_, index) => index);
const split = ([a, b, c, d]) =>
  d === undefined
    ? [[a, b, c]]
    : [
        [a, b, c],
        [a, c, d],
      ];

/** A solid of revolution about z, from pairs of radius and height. */
function lathe(profile, around) {
  const points = profile.flatMap(([radius, z]) =>
    arc(radius, 0, around).map(([x, y]) => [x, y, z]),
  );
  const triangles = range(points.length - around).flatMap((at) => {
    const next = at - (at % around) + ((at + 1) % around);
    return split([at, next, next + around, at + around]);
  });
  return { points, triangles };
}

function arc(radius, start, count, turn = (2 * Math.PI) / count) {
  return range(count).map((at) => [Math.cos, Math.sin].map((f) => radius * f(start + at * turn)));
}

function capsule(radius, half, around) {
  const quarter = (start) => arc(radius, start, around / 4 + 1, (2 * Math.PI) / around);
  const lower = quarter(-Math.PI / 2).map(([r, z]) => [r, z - half]);
  const upper = quarter(0).map(([r, z]) => [r, z + half]);
  return lathe([...lower, ...upper.slice(half ? 0 : 1)], around);
}

function scaled({ points, triangles }, size) {
  return { points: points.map((point) => point.map((x, axis) => x * size[axis])), triangles };
}

/** The faces of volume elements that no other element shares. */
function surface(cells, faces) {
  const outer = new Map();
  for (const face of cells.flatMap((cell) =>
    faces.map((corners) => corners.map((at) => cell[at])),
  )) {
    const key = String(face.toSorted());
    if (!outer.delete(key)) outer.set(key, face);
  }
  return [...outer.values()].flatMap(split);
}

function mesh(points, cells) {
  if (!cells) return { points };
  const { hexahedra, tetrahedra, triangles = [], quads = [], edges } = cells;
  if (hexahedra) return { points, triangles: surface(hexahedra, HEXAHEDRON_FACES) };
  if (tetrahedra) return { points, triangles: surface(tetrahedra, TETRAHEDRON_FACES) };
  const faces = [...triangles, ...quads.flatMap(split)];
  return faces.length ? { points, triangles: faces } : { points, lines: edges };
}

/** Nearly the convex hull: a sphere with each point moved to the vertex furthest its way. */
function wrapped(vertices, around) {
  const sphere = capsule(1, 0, around);
  const furthest = sphere.points.map(([x, y, z]) => {
    let [best, reach] = [0, -Infinity];
    vertices.forEach((vertex, at) => {
      const along = x * vertex[0] + y * vertex[1] + z * vertex[2];
      if (along > reach) [best, reach] = [at, along];
    });
    return best;
  });
  const triangles = sphere.triangles
    .map((corners) => corners.map((at) => furthest[at]))
    .filter(([a, b, c]) => a !== b && b !== c && c !== a);
  return { points: vertices, triangles };
}

function chain(points) {
  return { points, lines: range(Math.max(0, points.length - 1)).map((at) => [at, at + 1]) };
}

function solid({ shape, size, vertices, cells }, around) {
  const [radius = 0, half = 0] = size;
  switch (shape) {
    case "sphere":
      return capsule(radius, 0, around);
    case "capsule":
      return capsule(radius, half, around);
    case "ellipsoid":
      return scaled(capsule(1, 0, around), size);
    case "cylinder":
      return lathe(
        [0, 1, 1, 1, 1, 0].map((r, at) => [r * radius, at < 3 ? -half : half]),
        around,
      );
    case "box":
      return scaled({ points: BOX_CORNERS, triangles: HEXAHEDRON_FACES.flatMap(split) }, size);
    case "segment":
      return chain(vertices);
    default:
      if (cells) return mesh(vertices, cells);
      return vertices.length ? wrapped(vertices, 2 * around) : { points: [[0, 0, 0]] };
  }
}

function figure({ shape, size, vertices }) {
  if (shape === "circle") {
    // The spoke shows the angle.
    const rim = arc(size[0] ?? 0, 0, 2 * AROUND);
    return { points: [[0, 0], ...rim, rim[0]], outline: true };
  }
  if (shape === "box") return { ...scaled({ points: BOX_CORNERS.slice(4) }, size), outline: true };
  if (shape === "segment") return size[0] > 0 ? thickSegment(vertices, size[0]) : chain(vertices);
  return vertices.length ? { points: vertices, outline: true } : { points: [[0, 0]] };
}

function thickSegment(vertices, radius) {
  if (vertices.length !== 2) return chain(vertices);
  const cap = ([x, y], [u, v]) => {
    const start = Math.atan2(y - v, x - u) - Math.PI / 2;
    return arc(radius, start, 7, Math.PI / 6).map(([dx, dy]) => [x + dx, y + dy]);
  };
  return { points: [...cap(...vertices), ...cap(...vertices.toReversed())], outline: true };
}

/** The function from a body's own coordinates to the world's. */
export function placement({ points: [[px, py, pz = 0]], orientation, angle }) {
  const [w, a, b, c] = orientation ?? [Math.cos(angle / 2), 0, 0, Math.sin(angle / 2)];
  return ([x, y, z = 0]) => {
    const [u, v, t] = [2 * (b * z - c * y), 2 * (c * x - a * z), 2 * (a * y - b * x)];
    return [
      px + x + w * u + b * t - c * v,
      py + y + w * v + c * u - a * t,
      pz + z + w * t + a * v - b * u,
    ];
  };
}

/** The geometry of any body but a plane; round shapes are coarser among `many` bodies. */
export function geometryOf(body, many) {
  if (body.loose)
    return mesh(
      body.points.map(([x, y, z = 0]) => [x, y, z]),
      body.cells,
    );
  const own = body.flat ? figure(body) : solid(body, many ? AROUND / 2 : AROUND);
  return { ...own, points: own.points.map(placement(body)) };
}

/** The part of a plane around `centre`, out to `reach`. */
export function planeGeometry(body, centre, reach) {
  const place = placement(body);
  const origin = place([0, 0]);
  const [x, y] = [place([1, 0]), place([0, 1])].map((tip) =>
    tip.reduce(
      (sum, value, axis) => sum + (value - origin[axis]) * (centre[axis] - origin[axis]),
      0,
    ),
  );
  const points = BOX_CORNERS.slice(4).map(([u, v]) => place([x + u * reach, y + v * reach]));
  return { points, triangles: split([0, 1, 2, 3]) };
}
