"""What a file records of Stable-Baselines3. There is no gate, since the walk captures it."""

from simsnap.engines._kit.gate import PUBLIC
from simsnap.model.snapshot import Engine

import stable_baselines3

ENGINE = Engine("stable-baselines3", stable_baselines3.__version__, "single", tier=PUBLIC)
