// Motors, joint limits, the joints of rigid bodies and the user's constraints.
#include "world.hpp"

namespace simsnap::bullet {
namespace {

using Groups = std::map<std::string_view, Addresses>;

// Each class has a table of its name.
constexpr std::string_view gear = "btMultiBodyGearConstraint";
constexpr std::string_view six_dof = "btGeneric6DofSpring2Constraint";
constexpr std::array<std::string_view, 4>
    of_joints = {"btMultiBodyJointMotor", "btMultiBodyJointLimitConstraint",
                 "btMultiBodySphericalJointMotor", "btMultiBodySphericalJointLimit"},
    with_pivots = {"btMultiBodyPoint2Point", "btMultiBodyFixedConstraint",
                   "btMultiBodySliderConstraint", gear};

constexpr size_t body_a = 8, body_b = 16, dofs_finalized = 56, solver_rows = 72,
                 other_rigid_body = 112, gear_aux_link = 384;
// b3UserConstraint, of which the server and the client each have a copy.
constexpr size_t server_description = 16, client_descriptions = 74256, description_size = 208;

void sort_into(Groups& groups, const World& w, const Addresses& constraints) {
  for (Address each : constraints) {
    if (!groups.contains(w.class_of(each))) w.expect(each, {});
    groups[w.class_of(each)].push_back(each);
  }
}

void prepare(const World& w, Tables& t, std::string_view kind, const Addresses& group) {
  for (size_t row = 0, end = t.count(kind, group.size()); row < end; ++row) {
    // Limits and gears get their rows in their first step.
    if (t.integer(kind, row, dofs_finalized) != w.integer(group[row] + dofs_finalized)) {
      w.call_method(group[row], "16finalizeMultiDof");
    }
    if (kind != gear) continue;
    size_t links = w.links_of(w.pointer(group[row] + body_a)).size();
    require_within(kind, t.integer(kind, row, gear_aux_link), INT_MIN, links);
  }
}

void exchange_multibody_constraints(const World& w, Tables& t) {
  Groups groups;
  for (auto kinds : {of_joints, with_pivots}) {
    for (auto kind : kinds) groups[kind];
  }
  sort_into(groups, w, w.constraints);
  for (const auto& [kind, group] : groups) {
    if (t.writing) prepare(w, t, kind, group);
    t.rows(kind, group);
  }
  // Applied impulses, Jacobians and positions.
  std::vector<std::span<double>> buffers;
  for (Address each : w.constraints) buffers.push_back(w.items<double>(each + solver_rows));
  t.numbers("constraint rows", buffers);
  t.order("order of constraints", w.world + World::constraint_array, w.constraints);
}

void exchange_rigid_constraints(const World& w, Tables& t) {
  Groups groups{{six_dof, {}}, {"btPoint2PointConstraint", {}}, {"btGearConstraint", {}}};
  sort_into(groups, w, w.rigid_constraints);
  for (const auto& [kind, group] : groups) t.rows(kind, group);
  Addresses linear, angular;
  for (Address each : groups[six_dof]) {
    linear.push_back(each + 1344);
    append(angular, std::array{each + 1904, each + 2080, each + 2256});
  }
  t.rows("linear motors", linear);
  t.rows("angular motors", angular);
  t.order("order of rigid constraints", w.world + World::rigid_constraint_array, w.rigid_constraints);
}

void exchange_descriptions(const World& w, Tables& t, const std::string& side, Address map,
                           size_t size, size_t offset) {
  Addresses descriptions;
  for (auto [id, each] : w.by_key(map, size)) descriptions.push_back(each + offset);
  t.rows("constraints on the " + side, descriptions);
  t.order_of_keys("order of constraints on the " + side, map, size, sorted(w.keys(map)));
}

// Where the constraints point at their bodies.
Addresses ends(const World& w) {
  Addresses found;
  for (Address each : w.constraints) {
    append(found, std::array{each + body_a, each + body_b});
    if (std::ranges::count(with_pivots, w.class_of(each))) found.push_back(each + other_rigid_body);
  }
  for (Address each : w.rigid_constraints) append(found, std::array{each + 40, each + 48});
  return found;
}

}  // namespace

void exchange_constraints(const World& w, Tables& t) {
  exchange_multibody_constraints(w, t);
  exchange_rigid_constraints(w, t);
  exchange_descriptions(w, t, "server", w.data + World::user_constraint_map,
                        World::user_constraint_size, server_description);
  exchange_descriptions(w, t, "client", w.client + client_descriptions, description_size, 0);
  Addresses bodies = w.multibodies;
  append(bodies, w.rigid_bodies);
  t.put("constrained bodies", Places(bodies).of(w.follow(ends(w), 0)));
}

}  // namespace simsnap::bullet
