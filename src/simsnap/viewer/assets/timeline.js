// The timeline, the slider, and the choice of a snapshot to compare with.

import { COMPARED, FAINT, SELECTED, draw, plain } from "chart.js";
import { byId } from "dom.js";

const MOST_LANE_LABELS = 9;

export function timeline(store, change) {
  const [chart, slider, choice] = ["timeline", "selected", "compared"].map(byId);
  slider.oninput = () => change({ selected: meant(Number(slider.value)) });
  choice.onchange = () => change({ compared: choice.value ? meant(Number(choice.value)) : null });
  choice.append(new Option("nothing", ""));
  let [drawn, nowShownAt] = [null, null];

  /** In a live page, a saved snapshot may have taken the place of "now" since it was drawn. */
  function meant(position) {
    return position === nowShownAt ? store.frames.length - 1 : position;
  }

  function pick({ points, event }) {
    change({ [event.shiftKey ? "compared" : "selected"]: meant(points[0].pointIndex) });
  }

  return async function show({ history, selected, compared }) {
    const { frames } = store;
    nowShownAt = frames.at(-1).passing ? frames.length - 1 : null;
    for (const { index, passing } of history === drawn ? [] : frames) {
      choice.options[index + 1] ??= new Option("", index);
      const [option, name] = [choice.options[index + 1], passing ? "now" : history.names[index]];
      if (option.textContent !== name) option.textContent = name;
    }
    const frame = frames[selected];
    const caption = [history.names[selected], ...frame.remarks, ...frame.engines].join(" · ");
    Object.assign(byId("caption"), { textContent: caption, title: caption });
    Object.assign(slider, { max: frames.length - 1, value: selected });
    choice.value = compared ?? "";
    if (chart.hidden) return;

    const shapes = [ring(history, selected, SELECTED)];
    if (compared !== null) shapes.push(ring(history, compared, COMPARED));
    if (history === drawn) return Plotly.relayout(chart, { shapes });
    const lanes = history.branches.length;
    chart.style.height = `${Math.min(44 + 18 * lanes, 170)}px`;
    await draw(chart, traces(frames, history), {
      shapes,
      uirevision: true,
      margin: { l: lanes > 1 ? 72 : 14, r: 14, t: 4, b: 20 },
      xaxis: { zeroline: false },
      yaxis: branchAxis(lanes),
    });
    if (!drawn) chart.on("plotly_click", pick);
    drawn = history;
  };
}

function branchAxis(lanes) {
  const every = Math.ceil(lanes / MOST_LANE_LABELS);
  const tickvals = Array.from({ length: Math.ceil(lanes / every) }, (_, at) => at * every);
  return {
    visible: lanes > 1,
    tickvals,
    ticktext: tickvals.map((lane) => `branch ${lane + 1}`),
    showgrid: false,
    zeroline: false,
    fixedrange: true,
    range: [lanes - 0.3, -0.7],
  };
}

function traces(frames, { times, lanes, branches, names }) {
  const path = branches.flatMap((branch) => [...branch, null]);
  const lines = {
    mode: "lines",
    x: path.map((index) => times[index] ?? null),
    y: path.map((index) => lanes[index] ?? null),
    line: { color: FAINT, width: 1.5, shape: "vh" },
    hoverinfo: "skip",
  };
  const points = {
    mode: "markers",
    x: times,
    y: lanes,
    text: frames.map((frame) => plain([names[frame.index], ...frame.remarks].join(" · "))),
    hoverinfo: "text",
    marker: {
      color: "#55657a",
      size: frames.map((frame) => (frame.label ? 9 : frames.length > 300 ? 3 : 6)),
      symbol: frames.map((frame) => (frame.label ? "diamond" : "circle")),
      line: { width: 0 },
      opacity: 1,
    },
  };
  return [lines, points];
}

function ring({ times, lanes }, index, color) {
  const anchor = { xanchor: times[index], yanchor: lanes[index] };
  const size = { xsizemode: "pixel", ysizemode: "pixel", x0: -7, x1: 7, y0: -7, y1: 7 };
  return { type: "circle", ...anchor, ...size, line: { color, width: 2.5 } };
}
