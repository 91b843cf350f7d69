"""What a file records of torch. There is no gate, since no layout of torch's is read."""

from simsnap.engines._kit.gate import PUBLIC
from simsnap.model.snapshot import Engine

import torch

ENGINE = Engine("torch", str(torch.__version__), "any", tier=PUBLIC)
