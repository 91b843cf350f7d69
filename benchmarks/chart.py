"""The README's chart."""

import matplotlib

matplotlib.use("agg")

from matplotlib import pyplot


def draw(timings, path):
    figure, axes = pyplot.subplots(figsize=(8.5, 0.36 * len(timings) + 1.2), layout="constrained")
    rows = range(len(timings))
    series = (
        ("ours", "simsnap: save plus restore, exact", "o", "#0b6e4f"),
        ("peer", "the usual recipe", "s", "#c8553d"),
        ("step", "one step", "|", "#333333"),
    )
    for row, timing in zip(rows, timings, strict=True):
        axes.plot([timing.ours.median, timing.peer.median], [row, row], color="#bbbbbb", zorder=1)
    for field, label, marker, colour in series:
        medians = [getattr(timing, field).median for timing in timings]
        axes.scatter(medians, rows, marker=marker, color=colour, label=label, s=55, zorder=2)
    axes.set_yticks(rows, [timing.name for timing in timings])
    axes.set(xscale="log", xlabel="median time, µs")
    axes.invert_yaxis()
    axes.grid(axis="x", color="#eeeeee")
    axes.set_axisbelow(True)
    axes.spines[["top", "right"]].set_visible(False)
    figure.legend(loc="outside upper center", ncols=3, frameon=False)
    figure.savefig(path, dpi=110)
