"""Setting a material's or a solver's parameters, as a controller does, needs no replay."""

import math

import simsnap
from simsnap.formats import dumps

import pytest

from tests.engines.sofa.blocks import (
    EULER,
    LDL,
    block,
    check_direct,
    cutter,
    fem,
    frames,
    future,
    hyperelastic,
    loader,
)
from tests.engines.sofa.cases import DIRECT

pytestmark = pytest.mark.slow


def always(**values):
    """Sets each Data of the block at every step, to somewhere around its value."""

    def drive(scene, t):
        for name, value in values.items():
            scene.set("/block/" + name.replace("_", "."), value * (1 + 0.3 * math.sin(t)))

    return drive


def at(steps):
    def drive(scene, t):
        for name, value in steps.get(t, {}).items():
            scene.set(f"/block/{name}", value)

    return drive


SOFTER, AS_LOADED = {"fem.youngModulus": 300}, {"fem.youngModulus": 900}
MAPPED_MASS = """<Node name="load"><MechanicalObject/><SubsetMapping indices="4 9"/>
    <UniformMass name="mass" totalMass="2"/></Node>"""

#: The value in use is one from an earlier step, which the Data no longer shows.
CACHED = {
    "stiffness updated for a while": (
        block(fem(more='listening="1"')),
        at({2: SOFTER | {"fem.updateStiffness": 1}, 4: AS_LOADED | {"fem.updateStiffness": 0}}),
    ),
    "strains updated for a while": (
        block(fem()),
        at({2: {"fem.updateStiffnessMatrix": 1}, 5: {"fem.updateStiffnessMatrix": 0}}),
    ),
    "material read by a cut": (block(fem(), cutter("2")), at({1: SOFTER, 6: AS_LOADED})),
    "axis read by a callback": (
        block(fem(), '<TorsionForceField name="twist" indices="4 9" torque="3" axis="1 0 0"/>'),
        at({2: {"twist.axis": [1, 2, 0]}}),
    ),
    "points that are no longer read": (
        block(fem(), '<RestShapeSpringsForceField name="tie" points="4" stiffness="50"/>'),
        at({2: {"tie.points": [19]}, 4: {"tie.recompute_indices": 0}}),
    ),
    "mass projected with an earlier factor": (
        block(fem(), MAPPED_MASS, solvers=EULER + LDL),
        at({2: {"load/mass.totalMass": 5}, 5: {"ode.rayleighMass": 2}}),
    ),
}
SPRINGS = '<SpringForceField name="spring" spring="0 19 40 1 4"/>'
OTHERS = {
    "material at every step": (
        block(fem(more='updateStiffness="1"')),
        always(fem_youngModulus=900, fem_poissonRatio=0.3, mass_massDensity=1),
    ),
    "assembling solver at every step": (
        block(fem(), solvers=EULER + LDL),
        always(ode_rayleighStiffness=0.1, ode_rayleighMass=0.2, fem_rayleighStiffness=0.1),
    ),
    "iterations and warm start": (
        block(fem("TetrahedralCorotationalFEMForceField")),
        at({2: {"linear.iterations": 3, "linear.warmStart": 1}, 8: {"linear.tolerance": 1e-3}}),
    ),
    "set just before the save": (
        block(fem("HexahedronFEMForceField"), SPRINGS, hexahedra=True),
        at({7: SOFTER | {"spring.spring": "4 15 90 1 3  0 19 10 1 2", "mass.totalMass": 9}}),
    ),
    "a choice among names": (
        block(hyperelastic("TetrahedronHyperelasticityFEMForceField")),
        at({2: {"fem.materialName": "StVenantKirchhoff", "fem.ParameterSet": [300, 800]}}),
    ),
    "angular springs": (
        frames('<AngularSpringForceField name="spring" indices="1" angularStiffness="9"/>'),
        always(spring_angularStiffness=9),
    ),
}


@pytest.mark.parametrize("name", CACHED | OTHERS)
def test_it_restores_directly(name, tmp_path):
    text, drive = (CACHED | OTHERS)[name]
    check_direct(loader(tmp_path, text), drive, needs_hooks=name in CACHED)


def test_friction_and_the_constraint_solver_can_be_tuned():
    case = DIRECT["assembled_contacts"]

    def drive(scene, t):
        scene.set("/CollisionResponse1.responseParams", f"mu={0.2 + 0.01 * t}")
        scene.set("/BlockGaussSeidelConstraintSolver1.maxIterations", 20 + t % 7)

    check_direct(case.build, drive, save_at=40)


def test_the_file_does_not_grow_with_the_calls(tmp_path):
    text, drive = OTHERS["material at every step"]
    scene, sizes = loader(tmp_path, text)(), []
    for start, count in [(0, 10), (10, 300)]:
        future(scene, drive, start, count)
        snap = simsnap.save(scene)
        sizes.append(len(dumps(snap)))
    assert not snap["/.edits"][:, 0].any()  # Only those before the first step.
    assert abs(sizes[1] - sizes[0]) < 300 * 3  # Less than a byte for each call.
