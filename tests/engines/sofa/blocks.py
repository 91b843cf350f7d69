"""Small scenes made of parts, and the check that a file restores one directly."""

import contextlib
import functools

import simsnap
from simsnap.engines.sofa import adapters, records
from simsnap.targets.sofa.target import step

from tests.conformance import as_bytes
from tests.engines.sofa.cases import method, through_a_file

EULER = '<EulerImplicitSolver name="ode" rayleighStiffness="0.05"/>'
CG = '<CGLinearSolver name="linear" iterations="10" tolerance="1e-12" threshold="1e-12"/>'
LDL = '<SparseLDLSolver name="linear" template="CompressedRowSparseMatrixMat3x3d"/>'
MASS = '<DiagonalMass name="mass" massDensity="1"/>'
_TETRAHEDRA = """
    <TetrahedronSetTopologyContainer name="mesh" position="@../grid/cells.position"/>
    <TetrahedronSetTopologyModifier/>
    <TetrahedronSetGeometryAlgorithms/>
    <Hexa2TetraTopologicalMapping input="@../grid/cells" output="@mesh"/>"""
_HEXAHEDRA = """
    <HexahedronSetTopologyContainer name="mesh" src="@../grid/cells"/>
    <HexahedronSetTopologyModifier/>
    <HexahedronSetGeometryAlgorithms/>"""


def fem(kind="TetrahedronFEMForceField", more=""):
    return f'<{kind} name="fem" youngModulus="900" poissonRatio="0.3" {more}/>'


def hyperelastic(kind):
    return f'<{kind} name="fem" materialName="NeoHookean" ParameterSet="400 900"/>'


def cutter(elements, kind="tetrahedra"):
    """Removes elements in the fourth step, and again after the tenth."""
    return (
        '<TopologicalChangeProcessor listening="1" useDataInputs="1" timeToRemove="0.05" '
        f'interval="0.16" {kind}ToRemove="{elements}"/>'
    )


def surface(parts):
    return f"""<Node name="surface">
      <TriangleSetTopologyContainer name="mesh"/>
      <TriangleSetTopologyModifier/>
      <Tetra2TriangleTopologicalMapping input="@../mesh" output="@mesh"/>{parts}</Node>"""


def block(*parts, solvers=EULER + CG, mass=MASS, hexahedra=False, beside=""):
    """A cantilever of four cells, held by a region of interest."""
    return f"""<Node name="root" dt="0.02" gravity="0 -9.81 0"><DefaultAnimationLoop/>{beside}
    <Node name="grid">
      <RegularGridTopology name="cells" min="0 0 0" max="4 1 1" n="5 2 2"/>
    </Node>
    <Node name="block">{solvers}
      <MechanicalObject name="dofs" position="@../grid/cells.position"/>
      {_HEXAHEDRA if hexahedra else _TETRAHEDRA}{mass}
      <BoxROI name="wall" box="-0.1 -1 -1 0.1 2 2"/>
      <FixedProjectiveConstraint indices="@wall.indices"/>{"".join(parts)}
    </Node></Node>"""


def frames(*parts):
    """Three rigid bodies in a row, of which the first is held."""
    return f"""<Node name="root" dt="0.02" gravity="0 -9.81 1"><DefaultAnimationLoop/>
    <Node name="block">{EULER}{CG}
      <MechanicalObject name="dofs" template="Rigid3"
          position="0 0 0 0 0 0 1  1 0 0 0 0 0 1  2 0 0 0 0 0 1"
          velocity="0 0 0 0 0 0  0 0 0 1 2 3  0 0 0 3 1 2"/>
      <UniformMass totalMass="3"/><FixedProjectiveConstraint indices="0"/>{"".join(parts)}
    </Node></Node>"""


def loader(folder, text):
    (folder / "scene.scn").write_text(text)
    return functools.partial(simsnap.sofa.load, folder / "scene.scn")


def future(scene, drive, start, count):
    motion = []
    for t in range(start, start + count):
        drive(scene, t)
        motion.append(as_bytes(step(scene, t)))
    return motion


def check_direct(build, drive=lambda scene, t: None, *, needs_hooks=False, save_at=8):
    """Restores from a file into another process. With `needs_hooks`, layout 2's would not do."""
    scene, other = build(), build()
    future(scene, drive, 0, save_at)
    snap, history = through_a_file(scene), scene._run.history
    fewer = records.fetch(scene._run.worker, shown=False, layout=2)
    assert method(snap) == "fields", snap.root.get("replay because")
    expected = future(scene, drive, save_at, 12)
    assert future(other, drive, save_at, 1) != expected[:1]

    simsnap.restore(other, snap)
    assert future(other, drive, save_at, 12) == expected
    ours, theirs = (records.fetch(each._run.worker, shown=False) for each in (scene, other))
    assert records.first_difference(ours, theirs) is None

    if needs_hooks:
        # Tables of the wrong length may be refused, or crash SOFA.
        with contextlib.suppress(simsnap.SnapshotError):
            other._run = adapters._write_fields(other._run, fewer, history, 2)
            assert future(other, drive, save_at, 12) != expected
    return snap
