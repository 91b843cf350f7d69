"""The series of SOFA that simsnap fits, and how their headers differ.

What differs in their classes is in `bridge/scene/series.hpp`.
"""

#: The first is downloaded unless the user has or chooses another.
SERIES = ("25.12", "25.06")
NAMES = " or ".join(SERIES)
TESTED = ("25.12.00", "25.06.00")

_COMPONENT = "sofa/component"
_EARLIER_NAMES = {
    f"{_COMPONENT}/collision/geometry/{kind}CollisionModel.h": (
        f"{_COMPONENT}/collision/geometry/{kind}Model.h"
    )
    for kind in ("Cube", "Line", "Point", "Triangle", "Tetrahedron")
} | {
    f"sofa/simulation/task/{name}.h": f"sofa/simulation/{name}.h"
    for name in ("MainTaskSchedulerFactory", "TaskScheduler")
}

#: The text of headers that an installation may lack. They come last on the include path.
STAND_INS = {new: f"#include <{old}>" for new, old in _EARLIER_NAMES.items()} | {
    f"{_COMPONENT}/collision/geometry/TriangleOctreeCollisionModel.h": (
        f"#include <{_COMPONENT}/collision/geometry/TriangleOctreeModel.h>\n"
        "namespace sofa::component::collision::geometry "
        "{ using TriangleOctreeCollisionModel = TriangleOctreeModel; }"
    ),
    # SOFA's installed headers include this one, which it does not install. They need only a name.
    f"{_COMPONENT}/odesolver/backward/NonLinearFunction.h": (
        "namespace sofa::component::odesolver::backward::newton_raphson "
        "{ class BaseNonLinearFunction; }"
    ),
}
