#include "contents.hpp"

#include <algorithm>
#include <cstring>
#include <unordered_map>

namespace simsnap::box2d {
namespace {

void read(const Memory* saved, const void* address, size_t size, void* destination) {
  if (size == 0) return;
  if (saved) return saved->read(address, size, destination);
  std::memcpy(destination, address, size);
}

template <class Item>
std::vector<Item> read_array(const Memory* saved, const void* address, size_t count) {
  std::vector<Item> items(count);
  read(saved, address, count * sizeof(Item), items.data());
  return items;
}

template <class Part>
void read_part(const Memory* saved, Part* address, Copy<Part>& copy) {
  copy.address = address;
  // The size of a shape or a joint depends on its kind.
  if constexpr (requires { address->kind; }) read(saved, address, 16, &copy.value);
  read(saved, address, size_of(copy.value), &copy.value);
}

template <class Part, class PartCopy>
void read_list(const Memory* saved, Part* newest, size_t count, std::vector<PartCopy>& copies) {
  copies.reserve(count);
  for (; newest; newest = copies.back().value.next) read_part(saved, newest, copies.emplace_back());
  std::ranges::reverse(copies);
}

void read_fixtures(const Memory* saved, BodyCopy& body) {
  read_list(saved, body.value.fixtures, body.value.fixture_count, body.fixtures);
  for (FixtureCopy& fixture : body.fixtures) {
    fixture.shape = read_shape(fixture.value.shape, saved);
    for (int32_t child = 0; child < fixture.value.proxy_count; ++child) {
      FixtureProxy proxy;
      read(saved, fixture.value.proxies + child, sizeof proxy, &proxy);
      fixture.leaves.push_back(proxy.node);
      fixture.bounds.push_back(proxy.bounds);
    }
  }
}

void number_references(Contents& contents) {
  std::unordered_map<const void*, int64_t> numbers;
  auto count = [&](const auto& parts) {
    for (const auto& part : parts) numbers[part.address] = &part - parts.data();
  };
  auto renumber = [&](auto& reference) { reference.number = numbers.at(reference.address); };
  count(contents.bodies);
  for (const BodyCopy& body : contents.bodies) count(body.fixtures);
  for (auto& [_, contact] : contents.contacts) {
    for (int end : {0, 1}) renumber(contact.edges[end].other), renumber(contact.fixtures[end]);
  }
  std::unordered_map<const Joint*, int64_t> older_joints;
  for (auto& [address, joint] : contents.joints) {
    for (int end = 0; end < 2 && joint.kind == Joint::gear; ++end) {
      auto& coupled = joint.as_gear.joints[end];
      auto found = older_joints.find(coupled.address);
      bool exists =
          found != older_joints.end() &&
          contents.bodies[contents.joints[found->second].value.bodies[0].number].address ==
              joint.as_gear.bodies[end];
      coupled.number = exists ? found->second : gone;
    }
    renumber(joint.bodies[0]), renumber(joint.bodies[1]);
    older_joints.emplace(address, older_joints.size());
  }
  Header& header = contents.header;
  for (auto* each :
       {&header.contact_filter, &header.contact_listener, &header.destruction_listener}) {
    each->number = !each->address;
  }
}

}  // namespace

ShapeCopy read_shape(Shape* address, const Memory* saved) {
  ShapeCopy shape;
  read_part(saved, address, shape);
  size_t count = shape.value.vertices_size() / sizeof(Vector);
  shape.chain = read_array<Vector>(saved, shape.value.as_chain.vertices, count);
  return shape;
}

Contents read_contents(const Header& header, const Memory* saved) {
  Contents contents{header};
  read_list(saved, header.bodies, header.body_count, contents.bodies);
  for (BodyCopy& body : contents.bodies) read_fixtures(saved, body);
  read_list(saved, header.joints, header.joint_count, contents.joints);
  read_list(saved, header.contacts, header.contact_count, contents.contacts);
  number_references(contents);
  contents.moves = read_array<int32_t>(saved, header.moves.items, header.moves.count);
  contents.nodes = read_array<TreeNode>(saved, header.nodes, header.node_capacity);
  for (TreeNode& node : contents.nodes) {
    // The rest of a free node is garbage.
    if (node.height == -1) node = {{}, nullptr, node.parent, {no_node, no_node}, -1};
  }
  return contents;
}

}  // namespace simsnap::box2d
