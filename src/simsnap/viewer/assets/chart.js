// What all plotly charts share.

export const SELECTED = "#2563c9";
export const COMPARED = "#d9620f";
export const FAINT = "#9aa5b3";
export const PALETTE = [
  "#2563c9",
  "#1a9e8f",
  "#8858c8",
  "#5f9e2f",
  "#c2458f",
  "#3aa5d9",
  "#55657a",
];

const watched = new WeakSet();
const resizer = new ResizeObserver((entries) => {
  for (const { target } of entries) if (target.offsetParent) Plotly.Plots.resize(target);
});

export async function draw(chart, traces, layout, config = {}) {
  const common = {
    font: { family: "system-ui, sans-serif", size: 11, color: "#4a5665" },
    margin: { l: 52, r: 14, t: 8, b: 34 },
    showlegend: false,
    hovermode: "closest",
  };
  await Plotly.react(chart, traces, { ...common, ...layout }, { displayModeBar: false, ...config });
  if (!watched.has(chart)) resizer.observe(chart);
  watched.add(chart);
}

/** Plotly reads its labels as a subset of HTML. */
export function plain(text) {
  return text.replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;");
}

export function verticalLine(x, color) {
  return { type: "line", x0: x, x1: x, yref: "paper", y0: 0, y1: 1, line: { color, width: 1.5 } };
}
