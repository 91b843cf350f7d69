"""Two suites with several agents in one Gymnasium environment."""

from tests.conformance import suite
from tests.engines.gymnasium.any_version import scene_of

TestExact = suite(
    [scene_of("rware:rware-tiny-2ag-v2"), scene_of("lbforaging:Foraging-8x8-2p-2f-v3")]
)
