// Checks contents from a file. Python has checked each field's type and own range already.
#include <algorithm>

#include "contents.hpp"

namespace simsnap::box2d {
namespace {

// The engine counts bytes in 32 bits, and doubles its arrays.
constexpr size_t most_nodes = 1 << 24;

// The part that is being checked, which errors name.
struct Place {
  const char* group;
  ptrdiff_t number = -1;

  void require(bool holds, const char* cause) const {
    if (!holds) fail(cause);
  }
  void require_index(const char* name, char end, int64_t index, size_t count) const {
    if (index >= 0 && size_t(index) < count) return;
    fail(name + (end + (" must be at least 0 and less than " + std::to_string(count))));
  }
  [[noreturn]] void fail(const std::string& cause) const {
    std::string path = number < 0 ? group : group + ("/" + std::to_string(number));
    throw Damaged("in " + path + ", " + cause);
  }
};

void validate_body(const Contents& contents, const BodyCopy& body) {
  Place place{"bodies", &body - contents.bodies.data()};
  for (const FixtureCopy& fixture : body.fixtures) {
    bool is_chain = fixture.shape.value.kind == Shape::chain;
    place.require(!is_chain || fixture.shape.chain.size() >= 2,
                  "a chain has fewer than two vertices");
    size_t count = !body.value.is_active() ? 0 : is_chain ? fixture.shape.chain.size() - 1 : 1;
    place.require(fixture.leaves.size() == count && fixture.bounds.size() == count,
                  "a fixture's nodes and bounds are not as many as its shape needs");
  }
}

void validate_joint(const Contents& contents, const Copy<Joint>& copy) {
  Place place{"joints", &copy - contents.joints.data()};
  const Joint& joint = copy.value;
  for (int end : {0, 1}) {
    place.require_index("body", "AB"[end], joint.bodies[end].number, contents.bodies.size());
    if (joint.kind != Joint::gear) continue;
    place.require_index("joint", "12"[end], joint.as_gear.joints[end].number, place.number);
    const Joint& coupled = contents.joints[joint.as_gear.joints[end].number].value;
    place.require(coupled.kind == joint.as_gear.kinds[end] &&
                      coupled.bodies[1].number == joint.bodies[end].number,
                  "a joint is not one that this gear joint can couple");
  }
  place.require(joint.kind == Joint::gear || joint.bodies[0].number != joint.bodies[1].number,
                "both ends are on one body");
}

void validate_contact(const Contents& contents, const Copy<Contact>& copy) {
  Place place{"contacts", &copy - contents.contacts.data()};
  const Contact& contact = copy.value;
  bool has_dynamic = false, has_moving = false, has_sensor = false;
  for (int end : {0, 1}) {
    place.require_index("body", "AB"[end], contact.body(end).number, contents.bodies.size());
    const BodyCopy& body = contents.bodies[contact.body(end).number];
    place.require_index("fixture", "AB"[end], contact.fixtures[end].number, body.fixtures.size());
    const FixtureCopy& fixture = contents.fixture_of(contact, end);
    place.require_index("childIndex", "AB"[end], contact.children[end], fixture.leaves.size());
    has_dynamic |= body.value.type == Body::dynamic;
    has_moving |= body.value.is_moving();
    has_sensor |= fixture.value.is_sensor;
  }
  place.require(contents.vtable_of(contact) && has_dynamic &&
                    contact.body(0).number != contact.body(1).number,
                "these two fixtures cannot be in contact");
  // The solver aborts on a solid contact without points. One that was a sensor's a moment ago is
  // like that, but is updated first if one of its bodies is moving.
  place.require(!contact.is_touching() || has_sensor || contact.point_count || has_moving,
                "it is touching without any points");
}

// The nodes must make one tree over exactly the fixtures' leaves, and one list of free ones.
void validate_broad_phase(const Contents& contents) {
  Place place{"the broad phase"};
  const std::vector<TreeNode>& nodes = contents.nodes;
  place.require(!nodes.empty() && std::max(nodes.size(), contents.moves.size()) <= most_nodes,
                "there are no nodes, or too many nodes or moves");
  auto has_height = [&](int32_t number, int32_t height) {
    return size_t(number) < nodes.size() && nodes[number].height == height;
  };
  // Each node must be reached once from its fixture if it is a leaf, and once from the tree's
  // root or the list of free nodes.
  std::vector<bool> has_fixture(nodes.size()), is_reached(nodes.size());
  for (const BodyCopy& body : contents.bodies) {
    for (const FixtureCopy& fixture : body.fixtures) {
      for (int32_t leaf : fixture.leaves) {
        place.require(has_height(leaf, 0) && !has_fixture[leaf], "the fixtures' leaves are others");
        has_fixture[leaf] = true;
      }
    }
  }
  for (int32_t move : contents.moves) {
    place.require(move == no_node || has_height(move, 0), "a move is out of range, or of no leaf");
  }
  std::vector<int32_t> pending;
  auto reach = [&](int32_t number, int32_t parent) -> int64_t {
    place.require(size_t(number) < nodes.size() && !is_reached[number] &&
                      nodes[number].parent == parent && nodes[number].height >= 0,
                  "its nodes are not one tree");
    is_reached[number] = true;
    pending.push_back(number);
    return nodes[number].height;
  };
  if (contents.header.tree_root != no_node) reach(contents.header.tree_root, no_node);
  for (size_t done = 0; done < pending.size(); ++done) {
    int32_t number = pending[done];
    auto [first, second] = nodes[number].children;
    if (nodes[number].height == 0) {
      place.require(has_fixture[number] && first == no_node && second == no_node,
                    "its leaves are not those of the fixtures");
    } else {
      place.require(
          nodes[number].height == 1 + std::max(reach(first, number), reach(second, number)),
          "a branch does not fit its children");
    }
  }
  int32_t next = contents.header.first_free_node;
  for (; has_height(next, -1) && !is_reached[next]; next = nodes[next].parent)
    is_reached[next] = true;
  place.require(next == no_node && std::ranges::count(is_reached, false) == 0,
                "its nodes are not one tree and one list of free nodes");
}

}  // namespace

void validate(const Contents& contents) {
  for (const BodyCopy& body : contents.bodies) validate_body(contents, body);
  for (const Copy<Joint>& joint : contents.joints) validate_joint(contents, joint);
  for (const Copy<Contact>& contact : contents.contacts) validate_contact(contents, contact);
  validate_broad_phase(contents);
}

}  // namespace simsnap::box2d
