"""Checkpoints for Stable-Baselines3, from which a run resumes bit for bit."""

from simsnap.manager.sb3_callback import Checkpoint

__all__ = ["Checkpoint"]
