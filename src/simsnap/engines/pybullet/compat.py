"""Which builds of PyBullet can be captured."""

from __future__ import annotations

import math
from importlib import metadata

from simsnap.engines._kit.gate import NATIVE, CheckScene, Gate, Unconfirmed
from simsnap.engines.pybullet import _native, hooks

import pybullet


def _confirm_hooks() -> None:
    if hooks.problem:
        raise Unconfirmed(hooks.problem)
    from simsnap.engines.pybullet.fields.server import CLIENT_SERVER

    _native.set_server_offset(CLIENT_SERVER)


def _is_published_wheel() -> bool:
    """A build that pip compiled here depends on the compiler, so it must pass the self-check."""
    try:
        return "manylinux" in (metadata.distribution("pybullet").read_text("WHEEL") or "")
    except metadata.PackageNotFoundError:
        return False


def _build() -> int:
    from simsnap.engines.pybullet.verdict import replay_because

    import pybullet_data

    client: int = pybullet.connect(pybullet.DIRECT)
    pybullet.setAdditionalSearchPath(pybullet_data.getDataPath(), physicsClientId=client)
    pybullet.setGravity(0, 0, -9.81, physicsClientId=client)
    for level, model in enumerate(("plane", "cube_small", "cube_small", "cartpole")):
        pybullet.loadURDF(f"{model}.urdf", (0.01 * level, 0, 0.04 * level), physicsClientId=client)
    # Files would fall back on replay, but logs and early connections rely on the same offsets.
    if reason := replay_because(_native.connections()[-1].save()):
        raise Unconfirmed(f"its structures differ from those that simsnap knows ({reason})")
    return client


def _step(client: int, t: int) -> bytes:
    pybullet.applyExternalForce(1, -1, (math.sin(t), 0, 0), (0, 0, 0), pybullet.LINK_FRAME, client)
    if t % 16 == 0:
        pybullet.setJointMotorControl2(
            3, 1, pybullet.POSITION_CONTROL, math.sin(t), physicsClientId=client
        )
    pybullet.stepSimulation(client)
    poses = [pybullet.getBasePositionAndOrientation(body, client) for body in (1, 2)]
    return repr((poses, pybullet.getJointStates(3, (0, 1), client))).encode()


GATE = Gate(
    module=__name__,
    name="PyBullet",
    version=hooks.version_of(pybullet),
    tiers={NATIVE: _confirm_hooks},
    tested=("3.2.6", "3.2.7") if _is_published_wheel() else (),
    supported="PyBullet 3.2.5 to 3.2.7, as pip installs or compiles it",
    scene=lambda: CheckScene(_build, _step),
    files=lambda: [pybullet.__file__],
)
