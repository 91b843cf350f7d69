// The chosen value, and its elements over time along each branch.

import { COMPARED, PALETTE, SELECTED, draw, plain, verticalLine } from "chart.js";
import { byId, element } from "dom.js";
import { chooseElements } from "elements.js";

export function plot(store, change) {
  const [chart, input, note] = ["plot", "elements", "elements-note"].map(byId);
  input.oninput = () => change({ part: null });
  let [drawn, choice] = [{}, null];
  // The name that a click in the tree put into the box, as opposed to what the user typed.
  let filledIn = null;

  return async function show({ history, plotted, part, selected, compared }) {
    if (!plotted) return;
    if (part !== null || input.value === filledIn) input.value = part ?? "";
    filledIn = part;
    const text = input.value;
    const isNew = drawn.history !== history || drawn.plotted !== plotted || drawn.text !== text;
    if (isNew) choice = choose(store, plotted, text);
    drawn = { history, plotted, text };

    Object.assign(byId("plot-path"), { textContent: plotted.path, title: plotted.path });
    Object.assign(note, { textContent: choice.problem, hidden: !choice.problem });
    const wanted = text && !choice.problem ? choice.elements : null;
    const describeAt = (frame) => describe(store.value(plotted, frame), wanted);
    const texts = [element("div", "", describeAt(selected))];
    if (compared !== null) texts.push(element("div", "compared", describeAt(compared)));
    byId("plot-value").replaceChildren(...texts);

    const shapes = [verticalLine(history.times[selected], SELECTED)];
    if (compared !== null) shapes.push(verticalLine(history.times[compared], COMPARED));
    if (!isNew) return chart.hidden || Plotly.relayout(chart, { shapes });
    const lines = traces(history, choice);
    chart.hidden = !lines.length || new Set(history.times).size < 2;
    if (chart.hidden) return;
    await draw(chart, lines, {
      shapes,
      uirevision: `${plotted.path} ${text}`,
      showlegend: lines.some((line) => line.name),
      xaxis: { title: { text: history.unit, standoff: 4 }, zeroline: false },
      yaxis: { exponentformat: "e", automargin: true },
    });
  };
}

/** The field's value in every frame, the largest of them, and the elements to plot. */
function choose(store, field, text) {
  const values = store.frames.map(({ index }) => store.value(field, index));
  const numeric = values.filter((value) => value?.numeric && value.size);
  if (!numeric.length) return { values, elements: [], problem: "" };
  const largest = numeric.reduce((a, b) => (b.size > a.size ? b : a));
  return { values, largest, ...chooseElements(text, largest) };
}

/** With `elements`, a value whose rows have names shows only those rows. */
function describe(value, elements) {
  if (!value) return "Not in this snapshot.";
  const note = value.abridged ? " (abridged: the page holds only its start)" : "";
  const parts = [...new Set(elements?.map((each) => value.partAt(each)))];
  if (!parts.length || parts.includes(undefined)) {
    return `${value.type}${note}: ${value.preview(200)}`;
  }
  return parts.map((part) => `${part.name}: ${value.previewOf(part, 200)}`).join("; ") + note;
}

function traces({ times, branches }, { values, largest, elements }) {
  const [trunk, ...others] = branches;
  const paths = [trunk, others.flatMap((branch) => [...branch, null])].filter(
    (path) => path.length,
  );
  return elements.flatMap((at, position) => {
    const numbers = values.map((value) => Number(value?.numeric ? value.elements(at, 1)[0] : NaN));
    return paths.map((path) => ({
      name: largest.shape.length ? plain(largest.nameOf(at)) : "",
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
