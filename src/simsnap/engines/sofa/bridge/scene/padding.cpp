// SOFA copies these types from the stack with whatever lies between their members.
#include <sofa/component/collision/response/contact/PenalityContactForceField.h>
#include <sofa/component/mechanicalload/ConicalForceField.h>
#include <sofa/component/mechanicalload/EllipsoidForceField.h>
#include <sofa/component/mechanicalload/InteractionEllipsoidForceField.h>
#include <sofa/component/mechanicalload/SphereForceField.h>
#include <sofa/component/solidmechanics/spring/FastTriangularBendingSprings.h>
#include <sofa/component/solidmechanics/spring/JointSpring.h>
#include <sofa/component/solidmechanics/spring/LinearSpring.h>
#include <sofa/component/solidmechanics/spring/QuadularBendingSprings.h>
#include <sofa/component/solidmechanics/spring/TriangularBendingSprings.h>

#include "hooks.hpp"

namespace simsnap {
namespace {

template <class Element>
void clear_if_list_of(const std::type_info& type, std::string& bytes) {
  if (type != typeid(sofa::type::vector<Element>)) return;
  for (size_t at = 0; at < bytes.size(); at += sizeof(Element)) {
    __builtin_clear_padding(reinterpret_cast<Element*>(bytes.data() + at));
  }
}

template <class... Elements>
void clear_in_lists_of(const std::type_info& type, std::string& bytes) {
  (clear_if_list_of<Elements>(type, bytes), ...);
}

}  // namespace

void clear_padding(const BaseData& data, std::string& bytes, Layout layout) {
  using namespace sofa::component::mechanicalload;
  using namespace sofa::component::solidmechanics::spring;
  using sofa::component::collision::response::contact::PenalityContact;
  using sofa::defaulttype::Rigid3Types;
  using sofa::defaulttype::Vec3Types;
  if (layout == first_layout) return;
  const std::type_info& type = *data.getValueTypeInfo()->type_info();
  clear_in_lists_of<PenalityContact<Vec3Types>, LinearSpring<SReal>,
                    ConicalForceField<Vec3Types>::Contact, EllipsoidForceField<Vec3Types>::Contact,
                    InteractionEllipsoidForceField<Vec3Types, Rigid3Types>::Contact,
                    SphereForceField<Vec3Types>::Contact,
                    TriangularBendingSprings<Vec3Types>::EdgeInformation,
                    QuadularBendingSprings<Vec3Types>::EdgeInformation>(type, bytes);
  if (layout == second_layout) return;
  clear_in_lists_of<JointSpring<Rigid3Types>, FastTriangularBendingSprings<Vec3Types>::EdgeSpring>(
      type, bytes);
}

}  // namespace simsnap
