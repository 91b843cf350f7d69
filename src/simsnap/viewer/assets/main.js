// Loads the data, keeps what the user chose, and redraws the panels when that changes.

import { differences } from "differences.js";
import { byId, counted, say } from "dom.js";
import { historyOf } from "history.js";
import { connect } from "live.js";
import { plot } from "plot.js";
import { showReport } from "report.js";
import { scene } from "scene.js";
import { Store, unpack } from "store.js";
import { timeline } from "timeline.js";
import { tree } from "tree.js";

const settings = JSON.parse(byId("settings").textContent);
const store = new Store();
const view = {
  history: null,
  selected: 0,
  compared: null,
  plotted: null,
  // The name of the part of `plotted` that was clicked, if one was.
  part: null,
  search: "",
};
const panels = [timeline, tree, differences, plot, scene].map((panel) => panel(store, change));
let stale = false;
let drawing = null;

/** Changes that come while the panels are being drawn are merged into one more drawing. */
function change(choices) {
  Object.assign(view, choices);
  stale = true;
  document.body.ariaBusy = true;
  return (drawing ??= redraw());
}

async function redraw() {
  try {
    while (stale) {
      await new Promise(requestAnimationFrame);
      stale = false;
      view.plotted ??= firstMoving();
      const current = { ...view };
      await Promise.all(panels.map((show) => show(current)));
    }
  } finally {
    drawing = null;
    document.body.ariaBusy = false;
  }
}

/** At first, plot the first floats that move, preferring what the user's own code can see. */
function firstMoving() {
  const last = store.frames.length - 1;
  const moving = store.fields.filter((field) => {
    const format = store.format(field, 0);
    const keepsItsShape = String(format?.shape) === String(store.format(field, last)?.shape);
    return format?.code[0] === "f" && keepsItsShape && store.differs(field, 0, last);
  });
  const readable = moving.filter((field) => field.kind === "datum");
  return readable.find((field) => field.name === "position") ?? readable[0] ?? moving[0] ?? null;
}

async function start() {
  if (settings.live) return connect(store, view, change);
  store.read(await unpack(byId("records").textContent));
  byId("records").remove();
  say(settings.report ? "" : counted(store.frames.length, "snapshot"));
  if (settings.skipped?.length) {
    const [shown, { skipped }] = [counted(store.frames.length, "snapshot"), settings];
    say([`${shown}; ${skipped.length} left out:`, ...skipped].join("\n"), true);
  }
  if (settings.report) await showReport(settings.report);
  if (store.frames.length) {
    const compared = store.frames.length === 2 ? 1 : null;
    return change({ history: historyOf(store.frames), compared });
  }
  document.querySelector("main").hidden = byId("timeline-panel").hidden = true;
  document.body.ariaBusy = false;
}

addEventListener("unhandledrejection", ({ reason }) => say(`The page failed: ${reason}`, true));
start();
