// Keeps the user's zoom across redraws. Plotly's `uirevision` misses what the wheel does.

import { draw } from "chart.js";

// Plotly applies a turn of the wheel a moment after it, and a redraw meanwhile would undo it.
const WHEEL_REST_MS = 200;
const ZOOM_PER_PIXEL = 0.0015;

/** Like `draw`, for one chart. A double click gives the view back to `layout`, by `redraw`. */
export function zoomKeeper(chart, redraw) {
  let [lastTurn, moved, viewOf] = [-Infinity, false, null];
  let listening = false;
  chart.addEventListener("wheel", turn, { capture: true, passive: false });
  chart.addEventListener("dblclick", reset, true);

  /** In 3D, plotly zooms by the time since its last frame: on a slow machine, right through. */
  function turn(event) {
    lastTurn = performance.now();
    const camera = cameraOf(chart);
    if (!camera) return;
    event.preventDefault();
    event.stopPropagation();
    const { eye, center } = camera;
    const factor = Math.exp(Math.max(-1, Math.min(event.deltaY * ZOOM_PER_PIXEL, 1)));
    for (const axis of "xyz") eye[axis] = center[axis] + factor * (eye[axis] - center[axis]);
    Plotly.relayout(chart, { "scene.camera": camera });
  }

  function reset() {
    viewOf = null;
    redraw();
  }

  function withViewOnScreen(layout) {
    const { xaxis, yaxis } = chart._fullLayout;
    if (layout.scene) {
      const camera = cameraOf(chart) ?? layout.scene.camera;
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

// Plotly has no public way to the camera as it is now. There is none without WebGL.
const cameraOf = (chart) => chart._fullLayout?.scene?._scene?.getCamera();
const isRange = (key) => /^[xy]axis\.range/.test(key);
