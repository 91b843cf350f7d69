"""Classes whose private memory may change without the scene needing a replay.

Apart from what the bridge's hooks save, each of them overwrites its changing members in a step
before it reads them, or keeps only caches of what never changes. A name without a template stands
for all templates. This holds for SOFA 25.12.
"""

# Their memory is also rebuilt after elements were added or removed, or after any of their Data
# was set.
_ALWAYS = frozenset({"Node", "MechanicalObject", "VisualModelImpl", "TrailRenderer"})

# Their memory is also rebuilt after elements were added or removed.
_AFTER_CUTS = frozenset(
    """
    EulerImplicitSolver NewmarkImplicitSolver
    CGLinearSolver MinResLinearSolver PCGLinearSolver SparseLDLSolver BTDLinearSolver
    EigenSimplicialLDLT EigenSimplicialLLT EigenSparseLU EigenSparseQR
    CholeskySolver SSORPreconditioner WarpPreconditioner
    MatrixFreeSystem MatrixLinearSystem AssemblingMatrixAccumulator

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
    IdentityMapping RigidMapping
    """.split()  # noqa: SIM905
)

_WHILE_UNCUT = frozenset(
    """
    TetrahedronFEMForceField<Vec3d> HexahedronFEMForceField<Vec3d>
    HexahedronFEMForceFieldAndMass<Vec3d> TetrahedronHyperelasticityFEMForceField
    TriangleFEMForceField SlidingLagrangianConstraint
    MatrixProjectionMethod ConstantSparsityPatternSystem
    ConstantLocalMatrix ConstantLocalMappedMatrix
    RegularGridSpringForceField MeshTopology RegularGridTopology
    BarycentricMapping BarycentricMapperMeshTopology<Vec3d,Vec3d> BeamLinearMapping
    DistanceMapping DistanceMultiMapping SquareDistanceMapping DistanceFromTargetMapping
    SquareMapping AreaMapping VolumeMapping TubularMapping
    """.split()  # noqa: SIM905
)

# Data that hold pointers, and that are filled again by each step or have a hook.
_IDLE_DATA = {
    "status": ("NewtonRaphsonSolver",),
    "constraint": ("MechanicalObject",),
    "mappingJacobian": ("MechanicalObject",),
    "tetrahedronInfo": ("TetrahedronHyperelasticityFEMForceField",),
    "triangleInfo": ("TriangularFEMForceField",),
}


def covers(name: str, was_cut: bool, was_set: bool) -> bool:
    """Whether the fields are all of the state of a `Class<Template>` whose memory has changed."""
    names = {name, name.partition("<")[0]}
    if was_set:
        return bool(names & _ALWAYS)
    return bool(names & _ALWAYS or names & _AFTER_CUTS or (names & _WHILE_UNCUT and not was_cut))


def is_idle(classname: str, data: str) -> bool:
    """Whether no later step reads what this Data holds now."""
    return classname in _IDLE_DATA.get(data, ())
