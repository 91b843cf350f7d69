// Keeps the user's zoom across redraws. Plotly's `uirevision` misses what the wheel does.

import { draw } from "chart.js";

// Plotly applies a turn of the wheel a moment after it, and a redraw meanwhile would undo it.
const WHEEL_REST_MS = 200;

/** Like `draw`, for one chart. A double click gives the view back to `layout`, by `redraw`. */
export function zoomKeeper(chart, redraw) {
  let [lastTurn, moved, viewOf] = [-Infinity, false, null];
  const options = { capture: true, passive: true };
  chart.addEventListener("wheel", () => (lastTurn = performance.now()), options);
  chart.addEventListener("dblclick", reset, options);
  let listening = false;

  function reset() {
    viewOf = null;
    redraw();
  }

  function withViewOnScreen(layout) {
    const { scene, xaxis, yaxis } = chart._fullLayout;
    if (layout.scene) {
      const camera = scene?._scene?.getCamera() ?? layout.scene.camera;
      return { ...layout, scene: { ...layout.scene, camera } };
    }
    if (!moved) return layout;
    return {
      ...layout,
      xaxis: { ...layout.xaxis, range: [...xaxis.range] },
      yaxis: { ...layout.yaxis, range: [...yaxis.range] },
    };
  }

  /** The view is kept for as long as `kind` stays the same. */
  return async function (traces, layout, kind) {
    while (performance.now() - lastTurn < WHEEL_REST_MS) {
      await new Promise((resolve) => setTimeout(resolve, WHEEL_REST_MS));
    }
    const keeps = kind === viewOf;
    [viewOf, moved] = [kind, moved && keeps];
    const config = { scrollZoom: true, doubleClick: false };
    await draw(chart, traces, keeps ? withViewOnScreen(layout) : layout, config);
    if (listening) return;
    listening = true;
    chart.on("plotly_doubleclick", reset);
    chart.on("plotly_relayout", (edits) => (moved ||= Object.keys(edits).some(isRange)));
  };
}

const isRange = (key) => /^[xy]axis\.range/.test(key);
