"""Importing simsnap changes no result on any connection, and takes few addresses."""

import ast

import simsnap

import pybullet as p
import pytest

from tests.engines.pybullet import scenes
from tests.engines.pybullet.programs import run_program

pytestmark = pytest.mark.slow

TETRAHEDRON = "v 0 0 0\nv {} 0 0\nv 0 1 0\nv 0 0 1\nf 1 2 3\nf 1 2 4\n"
PROCESS_WIDE = """
    import hashlib, pathlib, sys
    if sys.argv[1] == "with":
        import simsnap
    import pybullet as p, pybullet_data
    from pybullet_utils.bullet_client import BulletClient
    mesh, seen = pathlib.Path(sys.argv[2]), []
    def look(client, size):
        client.resetSimulation(p.RESET_USE_DEFORMABLE_WORLD)
        client.setAdditionalSearchPath(pybullet_data.getDataPath())
        client.setGravity(0, 0, -10)
        client.loadURDF("plane.urdf")
        options = dict(scale=0.2, mass=0.1, useMassSpring=1, useFaceContact=1, collisionMargin=0.01)
        sheets = [client.loadSoftBody("cloth_z_up.obj", (z, z, z), **options) for z in (0.02, 0.05)]
        for _ in range(80):
            client.stepSimulation()
        cloth = [client.getMeshData(each, flags=p.MESH_DATA_SIMULATION_MESH) for each in sheets]
        name = client.getJointInfo(client.loadMJCF("mjcf/ant.xml")[0], 0)[1]
        mesh.write_text(sys.argv[3].format(size))
        sizes = []
        for flags in (0, p.GEOM_FORCE_CONCAVE_TRIMESH):
            shape = client.createCollisionShape(p.GEOM_MESH, fileName=str(mesh), flags=flags)
            sizes.append(round(client.getAABB(client.createMultiBody(0, shape))[1][0]))
        return hashlib.sha1(repr(cloth).encode()).hexdigest(), name, *sizes
    first, second = BulletClient(p.DIRECT), BulletClient(p.DIRECT)
    seen += look(first, 1), look(second, 2), look(first, 3)
    first.setPhysicsEngineParameter(enableFileCaching=0)
    seen.append(look(BulletClient(p.DIRECT), 4))
    say(seen)
"""


def test_connections_share_what_they_share_without_simsnap(tmp_path):
    plain = run_program(PROCESS_WIDE, "without", tmp_path / "mesh.obj", TETRAHEDRON)
    assert plain == run_program(PROCESS_WIDE, "with", tmp_path / "mesh.obj", TETRAHEDRON)
    cloths, names, convex, concave = zip(*ast.literal_eval(plain), strict=True)
    assert len(set(cloths)) == len(set(names)) == 4
    assert (convex, concave) == ((1, 2, 1, 4), (1, 1, 1, 4))


def new_name(client):
    return client.getJointInfo(client.loadMJCF("mjcf/ant.xml")[0], 0)[1]


def test_connections_that_are_restored_together_draw_names_in_turn(tmp_path):
    clients = [scenes.new_client(), scenes.new_client()]
    earlier = [new_name(client) for client in 2 * clients]
    snap = simsnap.save(clients)
    snap.write(tmp_path / "run.simsnap")
    expected = [new_name(client) for client in 2 * clients]
    assert len({*earlier, *expected}) == 8
    for source in (snap, simsnap.read(tmp_path / "run.simsnap")):
        simsnap.restore(clients, source)
        assert [client.getJointInfo(client.getNumBodies() - 1, 0)[1] for client in clients] == (
            earlier[2:]
        )
        assert [new_name(client) for client in 2 * clients] == expected


def test_a_restore_rewinds_the_names_of_no_other_connection():
    restored, other, twin = (scenes.new_client() for _ in range(3))
    snap = simsnap.save(restored)
    first = new_name(restored)
    simsnap.restore(restored, snap)
    simsnap.restore(twin, snap)
    assert new_name(other) != first == new_name(restored) == new_name(twin)


def test_a_mesh_that_another_connection_cached_is_in_the_snapshot(tmp_path):
    def load(client, size):
        mesh.write_text(TETRAHEDRON.format(size))
        shape = client.createCollisionShape(p.GEOM_MESH, fileName=str(mesh), flags=concave)
        return round(client.getAABB(client.createMultiBody(0, shape))[1][0])

    mesh, concave = tmp_path / "mesh.obj", p.GEOM_FORCE_CONCAVE_TRIMESH
    first, second, third = (scenes.new_client() for _ in range(3))
    empty = simsnap.save(first)
    load(first, 5)
    simsnap.restore(first, empty)
    assert (load(first, 1), load(second, 2)) == (1, 1)
    simsnap.restore(third, simsnap.save(second))
    assert load(third, 3) == round(third.getAABB(1)[1][0]) == 1


def test_a_heap_takes_only_the_addresses_that_it_uses():
    program = """
        import pathlib, resource, simsnap, pybullet as p
        def megabytes():
            return int(pathlib.Path("/proc/self/statm").read_text().split()[0]) // 256
        simsnap.save(p.connect(p.DIRECT)).root
        before = megabytes()
        clients = [p.connect(p.DIRECT) for _ in range(4)]
        taken = megabytes() - before
        resource.setrlimit(resource.RLIMIT_AS, (megabytes() + 500 << 20,) * 2)
        snap = simsnap.save(clients)
        heights = [0.0] * 160**2  # The heap grows past what the snapshot has.
        p.createCollisionShape(p.GEOM_HEIGHTFIELD, heightfieldData=heights, physicsClientId=4,
                               numHeightfieldRows=160, numHeightfieldColumns=160)
        grown = simsnap.save(clients)
        shapes = []
        for each in (snap, grown):
            simsnap.restore(clients, each)
            shapes.append(p.createCollisionShape(p.GEOM_SPHERE, physicsClientId=4))
        say(taken, *shapes)
    """
    taken, *shapes = map(int, run_program(program).split())
    assert taken < 4 * 100
    assert shapes == [0, 1]
