"""A SofaPython3 scene with contacts, cuts, and a controller, a force field and an engine."""

import numpy as np
import Sofa


class Drag(Sofa.Core.ForceFieldVec3d):
    """Resists a running mean of the velocities."""

    def __init__(self, **options):
        super().__init__(**options)
        self.mean = np.zeros(3)

    def addForce(self, parameters, forces, positions, velocities):
        self.mean += 0.2 * (velocities.value.mean(axis=0) - self.mean)
        with forces.writeableArray() as array:
            array -= 0.5 * self.mean

    def addDForce(self, parameters, forces, displacements):
        pass


class Ramp(Sofa.Core.DataEngine):
    """Sums its input each time that it changes."""

    def __init__(self, **options):
        super().__init__(**options)
        self.total = 0.0
        self.addData("rate", value=0.0, type="double")
        self.addData("level", value=0.0, type="double")
        self.addInput(self.rate)
        self.addOutput(self.level)

    def update(self):
        self.total += self.rate.value
        self.level.value = self.total


class Surgeon(Sofa.Core.Controller):
    """Pushes at random, by what it has felt, and changes the solver and the material."""

    def __init__(self, root, **options):
        super().__init__(**options)
        self.root, self.block = root, root.block
        self.push, self.watched = root.block.push, [root.block.dofs.position]
        self.rng, self.steps, self.felt = np.random.default_rng(3), 0, []

    def onAnimateBeginEvent(self, event):
        self.steps += 1
        self.felt.append(self.root.listener.getNumberOfContacts())
        self.root.ramp.rate.value = self.rng.normal()
        force = [self.root.ramp.level.value, -sum(self.felt) / 20, self.watched[0].value[1, 2]]
        self.push.totalForce.value = force
        self.block.solver.rayleighStiffness.value = 0.05 + self.steps / 1000
        self.block.fem.youngModulus.value = [2000 + self.steps]
        self.block.fem.reinit()


def add_ball(root, name, x):
    ball = root.addChild(name)
    ball.addObject("EulerImplicitSolver")
    ball.addObject("CGLinearSolver", iterations=10, tolerance=1e-12, threshold=1e-12)
    ball.addObject("MechanicalObject", name="dofs", position=[[x, 1.35, 0.4]])
    ball.addObject("UniformMass", totalMass=0.1)
    ball.addObject("SphereCollisionModel", name="model", radius=0.2)
    return ball


def createScene(root):
    root.dt, root.gravity = 0.02, [0, -9.81, 0]
    for kind in ("DefaultAnimationLoop", "CollisionPipeline", "BruteForceBroadPhase"):
        root.addObject(kind)
    root.addObject("BVHNarrowPhase")
    root.addObject("MinProximityIntersection", alarmDistance=0.2, contactDistance=0.1)
    root.addObject("CollisionResponse", response="PenalityContactForceField")
    grid = root.addChild("grid")
    grid.addObject("RegularGridTopology", name="cells", min=[0, 0, 0], max=[3, 1, 1], n=[4, 2, 2])
    block = root.addChild("block")
    block.addObject("EulerImplicitSolver", name="solver")
    block.addObject("CGLinearSolver", iterations=10, tolerance=1e-12, threshold=1e-12)
    points = "@../grid/cells.position"
    block.addObject("MechanicalObject", name="dofs", position=points)
    block.addObject("TetrahedronSetTopologyContainer", name="mesh", position=points)
    block.addObject("TetrahedronSetTopologyModifier")
    block.addObject("TetrahedronSetGeometryAlgorithms")
    block.addObject("Hexa2TetraTopologicalMapping", input="@../grid/cells", output="@mesh")
    block.addObject("DiagonalMass", massDensity=1)
    material = {"youngModulus": 2000, "poissonRatio": 0.3}
    block.addObject("TetrahedralCorotationalFEMForceField", name="fem", **material)
    block.addObject("FixedProjectiveConstraint", name="fixed", indices=[0, 4, 8, 12])
    block.addObject("ConstantForceField", name="push", indices=[1], totalForce=[0, 0, 0])
    block.addObject(Drag(name="drag"))
    cuts = {"timeToRemove": 0.3, "interval": 0.5, "tetrahedraToRemove": [2]}
    block.addObject("TopologicalChangeProcessor", useDataInputs=True, **cuts)
    surface = block.addChild("surface")
    surface.addObject("TriangleSetTopologyContainer", name="mesh")
    surface.addObject("TriangleSetTopologyModifier")
    surface.addObject("Tetra2TriangleTopologicalMapping", input="@../mesh", output="@mesh")
    surface.addObject("TriangleCollisionModel", name="model", contactStiffness=20)
    add_ball(root, "ball", 1.4)
    models = {"collisionModel1": "@ball/model", "collisionModel2": "@block/surface/model"}
    root.addObject("ContactListener", name="listener", **models)
    root.addObject(Ramp(name="ramp"))
    root.addObject(Surgeon(root, name="surgeon"))
