"""What each of PyBullet's functions means for the journal; native/functions.hpp has the terms."""

_FUNCTIONS = {
    "change": """
        stepSimulation performCollisionDetection setGravity setTimeStep setDefaultContactERP
        setRealTimeSimulation saveState removeState removeCollisionShape resetMeshData
        createSoftBodyAnchor createConstraint changeConstraint removeConstraint
        enableJointForceTorqueSensor syncBodyInfo syncUserData addUserData removeUserData
        removeBody resetBasePositionAndOrientation unsupportedChangeScaling resetBaseVelocity
        resetJointState resetJointStateMultiDof resetJointStatesMultiDof changeDynamics
        applyExternalForce applyExternalTorque setCollisionFilterPair setCollisionFilterGroupMask
        changeVisualShape resetVisualShapeData
        calculateInverseDynamics calculateJacobian calculateMassMatrix
        calculateInverseKinematics calculateInverseKinematics2
    """,  # The `calculate` functions cache a body's masses at their first call.
    "load": """
        loadTexture restoreState
        createCollisionShape createCollisionShapeArray createVisualShape createVisualShapeArray
    """,
    "bodies": "loadURDF loadSDF loadMJCF loadBullet createMultiBody",
    "motor": """
        setJointMotorControl2 setJointMotorControlArray setJointMotorControlMultiDof
        setJointMotorControlMultiDofArray
    """,
    "lasting": "setInternalSimFlags",
    "soft body": "loadSoftBody",
    "soft query": "rayTest rayTestBatch getClosestPoints",
    "kinematics": "getLinkState getLinkStates",
    "setting": "setAdditionalSearchPath",
    "parameter": "setPhysicsEngineParameter",
    "rendering": "getCameraImage",
    "reset": "resetSimulation",
    "connect": "connect",
    "obsolete": "setJointMotorControl renderImage",
    "escape": "loadPlugin unloadPlugin executePluginCommand",
    "start log": "startStateLogging",
    "none": """
        disconnect getConnectionInfo isConnected getPhysicsEngineParameters saveBullet saveWorld
        getMeshData getTetraMeshData getNumBodies getBodyUniqueId getBodyInfo computeDofCount
        getUserData getUserDataId getNumUserData getUserDataInfo getNumConstraints
        getConstraintInfo getConstraintState getConstraintUniqueId getBasePositionAndOrientation
        getAABB getBaseVelocity getNumJoints getJointInfo getJointState getJointStates
        getJointStateMultiDof getJointStatesMultiDof getDynamicsInfo getContactPoints
        getOverlappingObjects getVisualShapeData getCollisionShapeData changeTexture
        addUserDebugLine addUserDebugPoints addUserDebugText addUserDebugParameter
        readUserDebugParameter removeUserDebugItem removeAllUserDebugItems removeAllUserParameters
        setDebugObjectColor getDebugVisualizerCamera configureDebugVisualizer
        resetDebugVisualizerCamera getVREvents setVRCameraState getKeyboardEvents getMouseEvents
        submitProfileTiming setTimeOut stopStateLogging
    """,
    # These use no connection.
    "unwrapped": """
        isNumpyEnabled getAPIVersion vhacd computeViewMatrix computeViewMatrixFromYawPitchRoll
        computeProjectionMatrix computeProjectionMatrixFOV getQuaternionFromEuler
        getEulerFromQuaternion multiplyTransforms invertTransform getMatrixFromQuaternion
        getQuaternionSlerp getQuaternionFromAxisAngle getAxisAngleFromQuaternion
        getDifferenceQuaternion getAxisDifferenceQuaternion calculateVelocityQuaternion
        rotateVector
    """,
}

EFFECTS = {name: effect for effect, names in _FUNCTIONS.items() for name in names.split()}

#: The functions that read or change a world.
ON_A_WORLD = frozenset(
    name for name, effect in EFFECTS.items() if effect not in ("unwrapped", "connect")
) - {"disconnect", "isConnected", "getConnectionInfo"}

#: The only effects that a call in a file's journal may have.
REPLAYED = {"change", "load", "bodies", "motor", "lasting", "parameter", "reset", "kinematics"}
REPLAYED |= {"soft body", "soft query"}

_ALWAYS_BUILDING = """
    resetSimulation loadURDF loadSDF loadMJCF loadBullet createMultiBody removeBody loadTexture
    createCollisionShape createCollisionShapeArray createVisualShape createVisualShapeArray
    removeCollisionShape unsupportedChangeScaling changeVisualShape resetVisualShapeData
    createConstraint syncBodyInfo syncUserData addUserData removeUserData
"""

#: The calls that fields do not stand for. Where keywords are listed, only those with one of them.
BUILDING: dict[str, tuple[str, ...]] = {
    **dict.fromkeys(_ALWAYS_BUILDING.split(), ()),
    "changeDynamics": ("collisionMargin", "jointLowerLimit", "jointUpperLimit"),
    "setPhysicsEngineParameter": (
        "enableFileCaching",
        "constraintSolverType",
        "sparseSdfVoxelSize",
    ),
}
