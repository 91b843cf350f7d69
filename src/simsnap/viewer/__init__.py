"""One self-contained page that shows snapshots: timeline, tree, scene, plots and differences."""

from simsnap.viewer.report import write_report

__all__ = ["write_report"]
