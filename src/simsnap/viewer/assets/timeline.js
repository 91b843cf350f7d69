// The timeline, the slider, and the choice of a snapshot to compare with.

import { COMPARED, FAINT, SELECTED, draw, plain } from "chart.js";
import { byId } from "dom.js";
import { nameOf } from "history.js";

export function timeline(store, change) {
  const [chart, slider, choice] = ["timeline", "selected", "compared"].map(byId);
  slider.oninput = () => change({ selected: Number(slider.value) });
  choice.onchange = () => change({ compared: choice.value ? Number(choice.value) : null });
  choice.append(new Option("nothing", ""));
  let drawn = null;

  function pick({ points, event }) {
    change({ [event.shiftKey ? "compared" : "selected"]: points[0].pointIndex });
  }

  return async function show({ history, selected, compared }) {
    const { frames } = store;
    for (const { index, passing } of frames.slice(Math.max(0, choice.length - 2))) {
      choice.options[index + 1] ??= new Option("", index);
      choice.options[index + 1].text = passing ? "now" : nameOf(frames[index]);
    }
    const frame = frames[selected];
    const caption = [nameOf(frame), ...frame.remarks, ...frame.engines].join(" · ");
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
      margin: { l: 14, r: 14, t: 4, b: 20 },
      xaxis: { zeroline: false },
      yaxis: { visible: false, fixedrange: true, range: [lanes - 0.3, -0.7] },
    });
    if (!drawn) chart.on("plotly_click", pick);
    drawn = history;
  };
}

function traces(frames, { times, lanes, branches }) {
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
    text: frames.map((frame) => plain([nameOf(frame), ...frame.remarks].join(" · "))),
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
