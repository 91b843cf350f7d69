// The verdict of `verify`, and the error's growth on a log scale.

import { SELECTED, draw, verticalLine } from "chart.js";
import { byId } from "dom.js";

const BAD = "#bb2030";

export async function showReport({ errors, firstDivergence, notes }) {
  const diverged = firstDivergence !== null;
  byId("report").hidden = false;
  byId("timeline").hidden = true;
  byId("notes").textContent = notes.join("\n");
  byId("verdict").textContent = diverged ? `Diverged at step ${firstDivergence}` : "No divergence";
  byId("verdict").classList.toggle("diverged", diverged);

  const measured = errors.some(([, error]) => error > 0);
  const growth = {
    mode: "lines+markers",
    x: errors.map(([step]) => step),
    y: errors.map(([, error]) => error || null),
    line: { color: SELECTED, width: 1.5 },
    marker: { size: 3 },
    hoverinfo: "x+y",
  };
  const unmeasured = errors.filter(([, error]) => error === null).map(([step]) => step);
  const crosses = {
    mode: "markers",
    x: unmeasured,
    y: unmeasured.map(() => 0.97),
    yaxis: "y2",
    marker: { symbol: "x", color: BAD },
    text: "not finite",
    hoverinfo: "x+text",
  };
  const label = { yref: "paper", showarrow: false };
  const annotations = [];
  if (diverged) {
    const place = { x: firstDivergence, y: 1, xanchor: "left", yanchor: "bottom" };
    annotations.push({ ...label, ...place, text: "first divergence", font: { color: BAD } });
  }
  if (errors.length && !measured && !unmeasured.length) {
    annotations.push({
      ...label,
      xref: "paper",
      x: 0.5,
      y: 0.5,
      text: "The error is 0 at every step.",
    });
  }
  const range = errors.length ? [errors[0][0] - 1, errors.at(-1)[0] + 1] : undefined;
  await draw(byId("growth"), [growth, crosses], {
    annotations,
    shapes: diverged ? [verticalLine(firstDivergence, BAD)] : [],
    margin: { l: 64, r: 14, t: 22, b: 36 },
    xaxis: { title: { text: "step", standoff: 4 }, range, zeroline: false },
    yaxis: {
      type: "log",
      title: { text: "largest error" },
      exponentformat: "e",
      visible: measured,
    },
    yaxis2: { overlaying: "y", range: [0, 1], visible: false, fixedrange: true },
  });
}
