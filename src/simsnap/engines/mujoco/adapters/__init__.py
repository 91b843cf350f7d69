"""The adapters of MuJoCo's classes. `spec` has those of MjSpec."""
