// The chosen value, and its elements over time along each branch.

import { COMPARED, PALETTE, SELECTED, draw, verticalLine } from "chart.js";
import { byId, element } from "dom.js";

const MOST_ELEMENTS = 24;

export function plot(store, change) {
  const [chart, input] = ["plot", "elements"].map(byId);
  input.oninput = () => change({});
  let drawn = {};

  return async function show({ history, plotted, selected, compared }) {
    if (!plotted) return;
    const value = store.value(plotted, selected);
    Object.assign(byId("plot-path"), { textContent: plotted.path, title: plotted.path });
    const texts = [element("div", "", describe(value))];
    if (compared !== null) {
      texts.push(element("div", "compared", describe(store.value(plotted, compared))));
    }
    byId("plot-value").replaceChildren(...texts);

    const shapes = [verticalLine(history.times[selected], SELECTED)];
    if (compared !== null) shapes.push(verticalLine(history.times[compared], COMPARED));
    const elements = input.value || input.placeholder;
    if (drawn.history === history && drawn.plotted === plotted && drawn.elements === elements) {
      return chart.hidden || Plotly.relayout(chart, { shapes });
    }
    drawn = { history, plotted, elements };
    const lines = traces(store, history, plotted, parseElements(elements));
    chart.hidden = !lines.length || new Set(history.times).size < 2;
    if (chart.hidden) return;
    await draw(chart, lines, {
      shapes,
      uirevision: plotted.path,
      showlegend: lines.some((line) => line.name),
      xaxis: { title: { text: history.unit, standoff: 4 }, zeroline: false },
      yaxis: { exponentformat: "e", automargin: true },
    });
  };
}

/** The flat indices in a text such as "0-2, 7". */
function parseElements(text) {
  const ranges = Array.from(text.matchAll(/(\d+)(?:\s*-\s*(\d+))?/g), ([, first, last = first]) => {
    const length = Math.min(last - first + 1, MOST_ELEMENTS);
    return Array.from({ length }, (_, offset) => Number(first) + offset);
  });
  return ranges.flat().slice(0, MOST_ELEMENTS);
}

function describe(value) {
  if (!value) return "Not in this snapshot.";
  const note = value.abridged ? " (abridged: the page holds only its start)" : "";
  return `${value.type}${note}: ${value.preview(200)}`;
}

function traces(store, { times, branches }, field, elements) {
  const values = store.frames.map(({ index }) => store.value(field, index));
  const numeric = values.filter((value) => value?.numeric);
  if (!numeric.length) return [];
  const largest = numeric.reduce((a, b) => (b.size > a.size ? b : a));
  const chosen = largest.shape.length ? elements.filter((each) => each < largest.size) : [0];
  const [trunk, ...others] = branches;
  const paths = [trunk, others.flatMap((branch) => [...branch, null])].filter(
    (path) => path.length,
  );
  return chosen.flatMap((at, position) => {
    const numbers = values.map((value) => Number(value?.numeric ? value.elements(at, 1)[0] : NaN));
    return paths.map((path) => ({
      name: largest.shape.length ? largest.indexOf(at) : "",
      legendgroup: String(at),
      showlegend: path === trunk,
      mode: values.length > 40 ? "lines" : "lines+markers",
      x: path.map((index) => times[index] ?? null),
      y: path.map((index) => numbers[index] ?? null),
      marker: { size: 5 },
      line: {
        color: PALETTE[position % PALETTE.length],
        width: 1.5,
        dash: path === trunk ? "solid" : "dot",
      },
    }));
  });
}
