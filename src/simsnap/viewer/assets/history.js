// Where frames lie in time, and on which branch.

export function nameOf(frame) {
  const step = frame.step === null ? "" : `step ${frame.step}`;
  return [step, frame.label].filter(Boolean).join(", ") || `#${frame.index}`;
}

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
  return { times, lanes, branches, unit: hasSteps ? "step" : "snapshot" };
}
