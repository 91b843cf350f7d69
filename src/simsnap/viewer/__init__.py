"""One self-contained page that shows snapshots: timeline, tree, scene, plots and differences."""
