import simsnap
from simsnap.targets import resolve

import pytest

from tests.conformance import as_bytes
from tests.engines.mujoco.scenes import MODELS


def test_controls_depend_on_the_step_alone():
    target = resolve(str(MODELS / "workshop.xml"))
    first, again, detour = (as_bytes(target.step(target.build(), t)) for t in (3, 3, 4))
    assert first == again != detour


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (b"", "cannot load"),
        (b"\xff\x00\xfe", "cannot load"),
        (b"<mujoco><worldbody>", "XML"),
        (b"<mujoco><worldbody><gem/></worldbody></mujoco>", "gem"),
        (b'<mujoco><asset><mesh file="absent.stl"/></asset></mujoco>', r"absent\.stl"),
    ],
)
def test_a_broken_model_is_named(tmp_path, text, message):
    file = tmp_path / "broken.xml"
    file.write_bytes(text)
    with pytest.raises(simsnap.SnapshotError, match=rf"broken\.xml: .*{message}"):
        resolve(str(file))
