"""SOFA's own components with private memory restore directly from a file."""

import simsnap

import pytest

from tests.engines.sofa.blocks import (
    CG,
    block,
    check_direct,
    cutter,
    fem,
    frames,
    hyperelastic,
    loader,
    surface,
)

pytestmark = pytest.mark.slow


def pipeline(narrow):
    return f"""<CollisionPipeline/><BruteForceBroadPhase/><{narrow}/>
    <MinProximityIntersection alarmDistance="0.4" contactDistance="0.3"/>
    <CollisionResponse response="PenalityContactForceField"/>"""


OCTREES = f"""<Node name="root" dt="0.02" gravity="0 -9.81 0"><DefaultAnimationLoop/>
  {pipeline("RayTraceNarrowPhase")}
  <Node name="floor">
    <MeshTopology position="-3 0 -3  3 0 -3  0 0 4  0 -3 0" triangles="0 1 3  0 2 1  1 2 3  2 0 3"/>
    <MechanicalObject/><TriangleOctreeModel moving="0" simulated="0"/>
  </Node>
  <Node name="body"><EulerImplicitSolver/>{CG}
    <MeshTopology position="-1 1 -1  1 1 -1  0 1 1  0 -0.2 0"
        triangles="0 2 1  0 1 3  1 2 3  2 0 3"/>
    <MechanicalObject/><UniformMass totalMass="1"/><MeshSpringForceField stiffness="90"/>
    <TriangleOctreeModel contactStiffness="1"/>
  </Node></Node>"""
PULSE = '<SurfacePressureForceField pressure="6" pulseMode="1" pressureSpeed="60"/>'
TAIT = '<TaitSurfacePressureForceField B="20" gamma="2" injectedVolume="1" maxInjectionRate="2"/>'
POLYNOMIAL = 'polynomialDegree="2" polynomialStiffness="20 50"'

#: Each has state that only a hook of its own holds.
WITH_STATE = {
    "pulsing pressure": block(fem(), surface(PULSE)),
    "tetrahedra after a cut": block(fem(), cutter("2")),
    "hexahedra after a cut": block(
        fem("HexahedronFEMForceField"), cutter("1", "hexahedra"), hexahedra=True
    ),
    **{
        f"{kind} after a cut": block(hyperelastic(kind), cutter("2"))
        for kind in ("TetrahedronHyperelasticityFEMForceField", "StandardTetrahedralFEMForceField")
    },
}
#: The private memory of these changes too, which the audit must know to be harmless or held.
OTHERS = {
    "Tait pressure": block(fem(), surface(TAIT)),
    "Tait pressure after a cut": block(fem(), cutter("2"), surface(TAIT)),
    "variational solver": block(fem(), solvers="<VariationalSymplecticSolver/>" + CG),
    "octrees": OCTREES,
    "colliding tetrahedra after a cut": block(
        fem(), cutter("2"), "<TetrahedronCollisionModel/>", beside=pipeline("BVHNarrowPhase")
    ),
    "line after points were removed": block(
        fem(), '<LineProjectiveConstraint indices="7" direction="0 1 1" origin="2 1 0"/>',
        cutter("23 22 21 20 19 18").replace('interval="0.16"', 'interval="9"'),
    ),
    "moving region": block(
        fem(),
        '<BoxROI name="low" position="@dofs.position" box="-1 -9 -1 9 -0.01 9"/>',
        '<ConstantForceField indices="@low.indices" forces="0 1 0"/>',
    ),
    "shape matching": block(
        '<ShapeMatching name="shape" position="@dofs.position" '
        'cluster="[[0,1,2,5,6,7,10,11,12,15,16,17],[2,3,4,7,8,9,12,13,14,17,18,19]]"/>',
        '<PositionBasedDynamicsProjectiveConstraint position="@shape.targetPosition"/>',
    ),
    "polynomial springs": block(
        fem(),
        f'<PolynomialRestShapeSpringsForceField points="4" zeroLength="1" {POLYNOMIAL}/>',
        '<PolynomialSpringsForceField object1="@dofs" object2="@dofs" firstObjectPoints="0" '
        f'secondObjectPoints="19" {POLYNOMIAL}/>',
    ),
    "joints": frames(
        '<JointSpringForceField spring="BEGIN_SPRING 0 1 KS_T 0 900 END_SPRING '
        'BEGIN_SPRING 1 2 KS_T 0 900 END_SPRING"/>'
    ),
    "released attachment": block(
        fem(),
        '<AttachProjectiveConstraint object1="@dofs" object2="@dofs" indices1="4" indices2="9" '
        'constraintFactor="1" lastPos="0 -0.02 0" lastDir="0 -1 0" freeRotations="1"/>',
    ),
    "fixed rotation": frames('<FixedRotationProjectiveConstraint FixedXRotation="1"/>'),
}  # fmt: skip


@pytest.mark.parametrize("name", WITH_STATE | OTHERS)
def test_it_restores_directly(name, tmp_path):
    build = loader(tmp_path, (WITH_STATE | OTHERS)[name])
    snap = check_direct(build, needs_hooks=name in WITH_STATE)
    if "after" in name:
        elements = "/block/mesh." + ("hexahedra" if "hexahedra" in name else "tetrahedra")
        assert len(snap[elements]) < len(build().data(elements))
    if name == "octrees":
        assert len(snap["/.contacts 1"])


def test_a_tree_has_the_large_tables_only_after_they_were_computed_again(tmp_path):
    scene = loader(tmp_path, WITH_STATE["tetrahedra after a cut"])()
    found = []
    for _ in range(2):
        scene.step(2)
        found.append(simsnap.save(scene).root.children[1].components)
        scene.step(4)
    tables = [any(each.get("element strains") is not None for each in parts) for parts in found]
    assert tables == [False, True]


def test_incisions_follow_the_earlier_ones(tmp_path):
    cuts = [
        (0.04, "0.3 0.4 0 1.6 0.7 0"),
        (0.1, "0.4 1.3 0 2.3 1.6 0"),
        (0.2, "0.2 2.4 0 2.6 2.2 0"),
    ]
    (tmp_path / "cuts.txt").write_text("".join(f"T= {t}\nINCISE= 2\n{at}\n" for t, at in cuts))
    sheet = f"""<Node name="root" dt="0.02" gravity="0 -2 0"><DefaultAnimationLoop/>
      <Node name="grid"><RegularGridTopology name="cells" min="0 0 0" max="3 3 0" n="4 4 1"/></Node>
      <Node name="sheet"><EulerImplicitSolver/>{CG}
        <MechanicalObject position="@../grid/cells.position"/>
        <TriangleSetTopologyContainer name="mesh" position="@../grid/cells.position"
            triangles="@../grid/cells.triangles"/>
        <TriangleSetTopologyModifier/><TriangleSetGeometryAlgorithms/>
        <DiagonalMass massDensity="1"/><FixedProjectiveConstraint indices="12 15"/>
        {fem("TriangularFEMForceField")}
        <TopologicalChangeProcessor listening="1" filename="cuts.txt" saveIndicesAtInit="1"/>
      </Node></Node>"""
    snap = check_direct(loader(tmp_path, sheet), needs_hooks=True)
    assert len(snap["/sheet/mesh.triangles"]) > 18


def test_a_bounding_tree_that_is_built_after_the_first_step(tmp_path):
    late = '<TriangleCollisionModel name="skin" active="0"/>'
    build = loader(tmp_path, block(fem(), surface(late), beside=pipeline("BVHNarrowPhase")))

    def drive(scene, t):
        scene.set("/block/surface/skin.active", t >= 3)

    snap = check_direct(build, drive, needs_hooks=True)
    assert snap["/.tree depths"][0] > 1
