// The headers that every file here needs, compiled once. All files are built with
// -fno-access-control, which is how they reach SOFA's private members.
// None that leads to StateAccessor.h belongs here: its byte-order mark defeats `#pragma once`.
// For the same reason, MechanicalOperations.h must be here, as it leads to StrongType.h.
#pragma once

#include <sofa/core/CollisionModel.h>
#include <sofa/core/DataEngine.h>
#include <sofa/core/MechanicalParams.h>
#include <sofa/core/behavior/MechanicalState.h>
#include <sofa/core/objectmodel/DataFileName.h>
#include <sofa/core/topology/BaseMeshTopology.h>
#include <sofa/core/topology/TopologySubsetData.h>
#include <sofa/simulation/MechanicalOperations.h>
#include <sofa/simulation/Node.h>
#include <sofa/version.h>

#include <algorithm>
#include <map>
#include <optional>
#include <span>
#include <unordered_set>

static_assert(SOFA_VERSION >= 250600 && SOFA_VERSION < 251300 && sizeof(SReal) == 8,
              "needs SOFA 25.06 or 25.12 in double");

namespace simsnap {

using sofa::core::objectmodel::Base;
using sofa::core::objectmodel::BaseData;
using sofa::core::objectmodel::BaseObject;
using sofa::simulation::Node;

}  // namespace simsnap
