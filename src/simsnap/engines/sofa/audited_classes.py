"""Classes whose private memory may change without the scene needing a replay.

Apart from what the bridge's hooks save, each of them overwrites its changing members in a step
before it reads them, or keeps only caches of what never changes. A name without a template stands
for all templates. This holds for SOFA 25.12.
"""

# Also after elements were added or removed, or after any of their Data was set.
_ALWAYS = frozenset(
    """
    Node MechanicalObject VisualModelImpl TrailRenderer CubeCollisionModel

    EulerImplicitSolver NewmarkImplicitSolver
    CGLinearSolver MinResLinearSolver PCGLinearSolver SparseLDLSolver BTDLinearSolver
    EigenSimplicialLDLT EigenSimplicialLLT EigenSparseLU EigenSparseQR
    CholeskySolver SSORPreconditioner WarpPreconditioner
    MatrixFreeSystem MatrixLinearSystem
    AssemblingMatrixAccumulator AssemblingMappedMatrixAccumulator

    BlockGaussSeidelConstraintSolver UnbuiltGaussSeidelConstraintSolver NNCGConstraintSolver
    ImprovedJacobiConstraintSolver GenericConstraintSolver
    LCPConstraintSolver UncoupledConstraintCorrection LinearSolverConstraintCorrection

    BruteForceBroadPhase ParallelBruteForceBroadPhase
    BarycentricPenalityContact PenalityContactForceField<Vec3d>
    FrictionContact UnilateralLagrangianConstraint<Vec3d>

    TetrahedralCorotationalFEMForceField TriangularFEMForceField
    TriangularBendingSprings QuadularBendingSprings FastTriangularBendingSprings
    InteractionEllipsoidForceField PlaneForceField ConicalForceField
    SpringForceField MeshSpringForceField QuadBendingSprings TriangleBendingSprings
    RegularGridSpringForceField RepulsiveSpringForceField
    TriangularQuadraticSpringsForceField TriangularBiquadraticSpringsForceField
    """.split()  # noqa: SIM905
)

# Until one of their Data is set. A mapping keeps the Jacobian of the values before that.
_UNTIL_SET = frozenset({"IdentityMapping", "RigidMapping"})

# Until elements are added or removed, anywhere in the scene.
_UNTIL_CUT = frozenset(
    {
        "SlidingLagrangianConstraint",
        "ConstantSparsityPatternSystem",
        "ConstantLocalMatrix",
        "ConstantLocalMappedMatrix",
    }
)

# Until either. After that, hooks still answer for each member of the force fields here.
_UNTIL_EITHER = frozenset(
    """
    TetrahedronFEMForceField<Vec3d> HexahedronFEMForceField<Vec3d>
    HexahedronFEMForceFieldAndMass<Vec3d> TetrahedronHyperelasticityFEMForceField
    TriangleFEMForceField MatrixProjectionMethod
    MeshTopology RegularGridTopology CylinderGridTopology SphereGridTopology
    SparseGridTopology SparseGridRamificationTopology
    BarycentricMapping BarycentricMapperMeshTopology<Vec3d,Vec3d> BeamLinearMapping
    DistanceMapping DistanceMultiMapping SquareDistanceMapping DistanceFromTargetMapping
    SquareMapping AreaMapping VolumeMapping TubularMapping
    DeformableOnRigidFrameMapping HexahedronCompositeFEMMapping
    BarycentricMapperTetrahedronSetTopology<Vec3d,Rigid3d>
    """.split()  # noqa: SIM905
)

# Data that hold pointers, and that are filled again by each step or have a hook.
_IDLE_DATA = {
    "status": ("NewtonRaphsonSolver",),
    "constraint": ("MechanicalObject",),
    "mappingJacobian": ("MechanicalObject",),
    "tetrahedronInfo": (
        "TetrahedronHyperelasticityFEMForceField",
        "StandardTetrahedralFEMForceField",
    ),
    "triangleInfo": ("TriangularFEMForceField", "TriangularAnisotropicFEMForceField"),
}


def covers(name: str, was_cut: bool, was_set: bool) -> bool:
    """Whether the fields are all of the state of a `Class<Template>` whose memory has changed."""
    names = {name, name.partition("<")[0]}
    tables = [
        (_ALWAYS, True),
        (_UNTIL_SET, not was_set),
        (_UNTIL_CUT, not was_cut),
        (_UNTIL_EITHER, not was_set and not was_cut),
    ]
    return any(holds and names & table for table, holds in tables)


def is_idle(classname: str, data: str) -> bool:
    """Whether no later step reads what this Data holds now."""
    return classname in _IDLE_DATA.get(data, ())


def is_inherited(classname: str, data: str) -> bool:
    """Whether a slave copies this Data from its master when it is made, as a restore does too."""
    return (classname, data) == ("CubeCollisionModel", "group")
