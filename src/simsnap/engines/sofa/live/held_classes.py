"""SOFA's own classes whose state a restore into a live scene holds.

A live scene's heap cannot be audited as a worker's is. So a class counts only if it is here, by
the members in its header, or in `audited_classes`. This holds for SOFA 25.12 and 25.06.
"""

from __future__ import annotations

import re

from simsnap.engines.sofa import audited_classes
from simsnap.engines.sofa.live.structure import Place
from simsnap.engines.sofa.records import Record


def _names(text: str) -> frozenset[str]:
    return frozenset(text.split())


# They have only Data, Links, what hooks hold, and what a step writes before it reads it.
_WHOLE = _names(
    """
    Node DAGNode RequiredPlugin APIVersion InfoComponent AddDataRepository AddPluginRepository
    AddResourceRepository Gravity MessageHandlerComponent
    BackgroundSetting MouseButtonSetting SofaDefaultPathSetting StatsSetting ViewerSetting
    FixPickedParticleButtonSetting AddRecordedCameraButtonSetting StartNavigationButtonSetting
    AttachBodyButtonSetting ConstraintAttachButtonSetting
    DefaultAnimationLoop FreeMotionAnimationLoop MultiStepAnimationLoop DefaultVisualManagerLoop

    EulerImplicitSolver EulerExplicitSolver NewmarkImplicitSolver BDFOdeSolver NewtonRaphsonSolver
    VariationalSymplecticSolver
    StaticSolver CentralDifferenceSolver DampVelocitySolver RungeKutta2Solver RungeKutta4Solver
    CGLinearSolver MinResLinearSolver PCGLinearSolver SparseLDLSolver BTDLinearSolver
    CholeskySolver SVDLinearSolver EigenSimplicialLDLT EigenSimplicialLLT EigenSparseLU
    EigenSparseQR AMDOrderingMethod COLAMDOrderingMethod NaturalOrderingMethod
    JacobiPreconditioner BlockJacobiPreconditioner SSORPreconditioner WarpPreconditioner
    MatrixFreeSystem MatrixLinearSystem PreconditionedMatrixFreeSystem RotationMatrixSystem
    BlockGaussSeidelConstraintSolver UnbuiltGaussSeidelConstraintSolver NNCGConstraintSolver
    ImprovedJacobiConstraintSolver GenericConstraintSolver LCPConstraintSolver
    GenericConstraintCorrection LinearSolverConstraintCorrection UncoupledConstraintCorrection

    CollisionPipeline BruteForceBroadPhase BVHNarrowPhase CollisionResponse RuleBasedContactManager
    ParallelBruteForceBroadPhase ParallelBVHNarrowPhase
    DiscreteIntersection LocalMinDistance MinProximityIntersection NewProximityIntersection
    CCDTightInclusionIntersection ContactListener
    BruteForceDetection RayTraceNarrowPhase
    TetrahedronCollisionModel TriangleOctreeCollisionModel
    CubeCollisionModel PointCollisionModel<Vec3d> LineCollisionModel<Vec3d>
    TriangleCollisionModel<Vec3d> SphereCollisionModel CylinderCollisionModel
    BarycentricPenalityContact PenalityContactForceField<Vec3d>
    FrictionContact UnilateralLagrangianConstraint<Vec3d>

    MechanicalObject MappedObject UniformMass DiagonalMass MeshMatrixMass
    FixedProjectiveConstraint PartialFixedProjectiveConstraint FixedTranslationProjectiveConstraint
    FixedPlaneProjectiveConstraint PointProjectiveConstraint OscillatorProjectiveConstraint
    HermiteSplineProjectiveConstraint PositionBasedDynamicsProjectiveConstraint
    LinearMovementProjectiveConstraint<Vec3d> LinearMovementProjectiveConstraint<Rigid3d>
    LinearVelocityProjectiveConstraint<Vec3d> LinearVelocityProjectiveConstraint<Rigid3d>
    AttachProjectiveConstraint<Vec3d> AttachProjectiveConstraint<Rigid3d>
    FixedRotationProjectiveConstraint LineProjectiveConstraint<Vec3d>
    FixedLagrangianConstraint StopperLagrangianConstraint UniformLagrangianConstraint
    SlidingLagrangianConstraint BilateralLagrangianConstraint<Vec3d>

    ConstantForceField LinearForceField<Vec3d> LinearForceField<Rigid3d> PlaneForceField
    ConicalForceField EllipsoidForceField SphereForceField InteractionEllipsoidForceField
    DiagonalVelocityDampingForceField UniformVelocityDampingForceField
    TrianglePressureForceField QuadPressureForceField EdgePressureForceField
    SurfacePressureForceField TaitSurfacePressureForceField
    GearSpringForceField TriangularAnisotropicFEMForceField HexahedralFEMForceFieldAndMass
    SpringForceField MeshSpringForceField QuadBendingSprings TriangleBendingSprings
    RepulsiveSpringForceField TriangularBendingSprings QuadularBendingSprings
    FastTriangularBendingSprings RestShapeSpringsForceField AngularSpringForceField
    TetrahedralCorotationalFEMForceField TriangularFEMForceField<Vec3d> HexahedralFEMForceField
    TetrahedronFEMForceField<Vec3d> HexahedronFEMForceField<Vec3d> TriangularFEMForceFieldOptim
    TetrahedronHyperelasticityFEMForceField<Vec3d> StandardTetrahedralFEMForceField<Vec3d>
    FastTetrahedralCorotationalForceField<Vec3d> RegularGridSpringForceField
    TriangularQuadraticSpringsForceField<Vec3d> TriangularBiquadraticSpringsForceField<Vec3d>
    TetrahedralTensorMassForceField<Vec3d> TriangularTensorMassForceField<Vec3d>

    IdentityMapping RigidMapping VoidMapping Mesh2PointMechanicalMapping
    BarycentricMapping<Vec3d,Vec3d> BarycentricMapperMeshTopology<Vec3d,Vec3d>
    BarycentricMapperRegularGridTopology<Vec3d,Vec3d> BarycentricMapperQuadSetTopology<Vec3d,Vec3d>
    BarycentricMapperSparseGridTopology<Vec3d,Vec3d> BarycentricMapperEdgeSetTopology<Vec3d,Vec3d>
    BarycentricMapperTriangleSetTopology<Vec3d,Vec3d>
    BarycentricMapperTetrahedronSetTopology<Vec3d,Vec3d>

    PointSetTopologyContainer EdgeSetTopologyContainer TriangleSetTopologyContainer
    QuadSetTopologyContainer TetrahedronSetTopologyContainer HexahedronSetTopologyContainer
    PointSetTopologyModifier EdgeSetTopologyModifier TriangleSetTopologyModifier
    QuadSetTopologyModifier TetrahedronSetTopologyModifier HexahedronSetTopologyModifier
    PointSetGeometryAlgorithms EdgeSetGeometryAlgorithms TriangleSetGeometryAlgorithms
    QuadSetGeometryAlgorithms TetrahedronSetGeometryAlgorithms HexahedronSetGeometryAlgorithms
    Tetra2TriangleTopologicalMapping Triangle2EdgeTopologicalMapping Hexa2QuadTopologicalMapping
    Hexa2TetraTopologicalMapping Quad2TriangleTopologicalMapping Edge2QuadTopologicalMapping
    IdentityTopologicalMapping CenterPointTopologicalMapping SubsetTopologicalMapping
    TopologyBoundingTrasher
    TopologicalChangeProcessor TopologyChecker GridUpdate EdgeUpdate TriangleUpdate QuadUpdate

    MeshOBJLoader MeshGmshLoader MeshVTKLoader MeshSTLLoader MeshOffLoader MeshTrianLoader
    MeshXspLoader GIDMeshLoader SphereLoader GridMeshCreator StringMeshCreator
    ReadState WriteState VTKExporter STLExporter MeshExporter VisualModelOBJExporter
    BoxROI SphereROI PlaneROI MeshROI PairBoxROI ProximityROI NearestPointROI ComplementaryROI
    MeshBoundaryROI MergeROIs SelectLabelROI SelectConnectedLabelsROI SubsetTopology
    IndicesFromValues PointsFromIndices ValuesFromIndices ValuesFromPositions MeshSampler
    MeshSplittingEngine MeshSubsetEngine AverageCoord HausdorffDistance SumEngine NormEngine
    GenerateCylinder GenerateGrid GenerateSphere GenerateRigidMass JoinPoints MergeMeshes MergeSets
    MergeVectors MeshClosingEngine NormalsFromPoints Spiral VolumeFromTetrahedrons
    VolumeFromTriangles DifferenceEngine DilateEngine IndexValueMapper Indices2ValuesMapper
    MapIndices MathOp ProjectiveTransformEngine QuatToRigidEngine RigidToQuatEngine ROIValueMapper
    ExtrudeEdgesAndGenerateQuads ExtrudeQuadsAndGenerateHexas ExtrudeSurface ShapeMatching<Vec3d>
    GroupFilterYoungModulus NullForceFeedback NullForceFeedbackT
    TransformEngine SmoothMeshEngine Vertex2Frame InvertTransformMatrixEngine
    TranslateTransformMatrixEngine RotateTransformMatrixEngine ScaleTransformMatrixEngine
    """
)

# They also keep tables that `init` computes from their Data, their rest shape and their mesh.
_WITH_TABLES = _names(
    """
    MeshTopology GridTopology RegularGridTopology CylinderGridTopology SphereGridTopology
    CubeTopology SphereQuadTopology SparseGridTopology SparseGridRamificationTopology
    BarycentricMapperRegularGridTopology BarycentricMapperSparseGridTopology
    BarycentricMapperTetrahedronSetTopology
    SubsetMapping SubsetMultiMapping IdentityMultiMapping CenterOfMassMapping
    TorsionForceField BilateralLagrangianConstraint<Rigid3d> PrecomputedConstraintCorrection
    DirectionProjectiveConstraint LineProjectiveConstraint PlaneProjectiveConstraint
    ParabolicProjectiveConstraint JointSpringForceField
    PolynomialSpringsForceField PolynomialRestShapeSpringsForceField
    QuadBendingFEMForceField TetrahedronDiffusionFEMForceField SparseGridMultipleTopology
    NonUniformHexahedronFEMForceFieldAndMass HexahedronCompositeFEMForceFieldAndMass
    DistanceToPlaneMapping
    Mesh2PointTopologicalMapping SimpleTesselatedHexaTopologicalMapping
    SimpleTesselatedTetraTopologicalMapping SimpleTesselatedTetraMechanicalMapping
    MergePoints TransformPosition MeshTetraStuffing MeshBarycentricMapperEngine ClusteringEngine
    VoxelGridLoader
    """
)

_STOCK = ("sofa::component::", "sofa::simulation::", "sofa::gui::", "multithreading::")

# No table depends on these.
_NO_PARAMETERS = _names(
    """
    name printLog tags bbox componentState listening rayleighStiffness rayleighMass
    plasticMaxThreshold plasticYieldThreshold plasticCreep vonMisesPerElement vonMisesPerNode
    vonMisesStressColors mapForces mapConstraints mapMasses mapMatrices applyRestPosition
    beginTime endTime input_position output_position
    factorizationInvalidation matrixSize activate first_point second_point
    """
)
# Hooks hold the tables that they compute from their Data, their rest shape and their positions.
_NEED_ONLY_MESH = _names(
    """
    TriangleFEMForceField<Vec3d> BeamFEMForceField BeamLinearMapping SkinningMapping
    BarycentricMapperHexahedronSetTopology<Vec3d,Vec3d> DistanceMapping DistanceMultiMapping
    DistanceFromTargetMapping SquareDistanceMapping SquareMapping AreaMapping VolumeMapping
    """
)
_NEED_NO_APPLYING = _names(
    """
    IdentityMapping IdentityMultiMapping SubsetMapping SubsetMultiMapping RigidMapping
    BarycentricMapping<Vec3d,Vec3d>
    """
)
# Their `init` reads the positions at the time, or what they are made with is not in their Data.
_NOT_MADE = _names(
    """
    ContactListener PrecomputedConstraintCorrection BarycentricMapping<Vec3d,Rigid3d>
    BilateralLagrangianConstraint<Rigid3d> DeformableOnRigidFrameMapping
    HexahedronCompositeFEMMapping Mesh2PointTopologicalMapping TriangleOctreeCollisionModel
    SimpleTesselatedTetraTopologicalMapping
    """
)
# A snapshot is not to choose which files the process writes or searches.
_USES_FILES = ("Exporter", "::playback::", "Repository", "MessageHandler", "PathSetting")


def is_listed(place: Place) -> bool:
    """Whether Data and hooks hold its state, at least while its tables stay right."""
    return _is_whole(place) or keeps_tables(place)


def keeps_tables(place: Place) -> bool:
    """Whether it is restored only while its parameters, rest shape and mesh are the snapshot's."""
    if _is_whole(place) or not place.cpp_class.startswith(_STOCK):
        return False
    is_audited = audited_classes.covers(_full_name(place), was_cut=False, was_set=False)
    return is_audited or _is_in(place, _WITH_TABLES) or needs_only_mesh(place)


def is_parameter(place: Place, data: str) -> bool:
    """Whether a table of this object's may depend on one of its Data."""
    if data in _NO_PARAMETERS or data.startswith(("show", "draw")):
        return False
    is_mesh = "::topology::" in place.cpp_class
    return not (is_mesh and data in ("position", "edges", "triangles", "quads"))


def needs_only_mesh(place: Place) -> bool:
    """Whether its tables are held, so that its parameters and rest shape may differ."""
    return _is_in(place, _NEED_ONLY_MESH)


def needs_no_applying(place: Place) -> bool:
    """Whether it is a mapping whose Jacobian is constant, or held by a hook."""
    return _is_in(place, _NEED_NO_APPLYING)


def only_draws(place: Place) -> bool:
    """Whether nothing that it keeps reaches the mechanics."""
    return place.cpp_class.startswith(("sofa::gl::", "sofa::component::visual::"))


def writes_files(place: Place) -> bool:
    """Whether it is an exporter."""
    return "Exporter" in place.cpp_class or "::playback::Write" in place.cpp_class


def can_be_made(place: Place, record: Record) -> bool:
    """Whether a new one that starts from the saved Data is like the saved one."""
    if _is_in(place, _NOT_MADE) or any(word in place.cpp_class for word in _USES_FILES):
        return False
    # These have all that they read in their Data.
    if only_draws(place) or re.search("Loader|UniformMass", place.cpp_class):
        return True
    files = {f.value.content for f in record.data if f.name.lower().startswith("file")}
    return files <= {b"", b"nofile"}


def _is_whole(place: Place) -> bool:
    return only_draws(place) or _is_in(place, _WHOLE)


def _is_in(place: Place, names: frozenset[str]) -> bool:
    name = _full_name(place)
    return place.cpp_class.startswith(_STOCK) and (name in names or name.split("<")[0] in names)


def _full_name(place: Place) -> str:
    # By C++'s name, since a plugin's class may report that of its base.
    return f"{place.cpp_class.partition('<')[0].rpartition(':')[2]}<{place.template}>"
