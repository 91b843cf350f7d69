// Where frames lie in time, on which branch, and what they are called.

/**
 * `times` holds each frame's step, or its position unless all have a step. `branches` are lists
 * of frames; a frame's first child goes on along its branch, and each other child starts one.
 */
export function historyOf(frames) {
  const hasSteps = frames.every((frame) => frame.step !== null);
  const branches = [];
  const lanes = [];
  for (const { index, parent } of frames) {
    const continues = parent !== null && branches[lanes[parent]].at(-1) === parent;
    lanes[index] = continues ? lanes[parent] : branches.push(parent === null ? [] : [parent]) - 1;
    branches[lanes[index]].push(index);
  }
  const times = frames.map((frame) => (hasSteps ? frame.step : frame.index));
  const byBranch = distinct(frames.map(nameOf), (index) => `branch ${lanes[index] + 1}`);
  const names = distinct(byBranch, (index) => `#${index}`);
  return { times, lanes, branches, names, unit: hasSteps ? "step" : "snapshot" };
}

function nameOf(frame) {
  const step = frame.step === null ? "" : `step ${frame.step}`;
  return [step, frame.label].filter(Boolean).join(", ") || `#${frame.index}`;
}

/** Adds a detail to each name that is there more than once. */
function distinct(names, detailOf) {
  const counts = new Map();
  for (const name of names) counts.set(name, (counts.get(name) ?? 0) + 1);
  return names.map((name, index) => (counts.get(name) > 1 ? `${name}, ${detailOf(index)}` : name));
}
