// Turns contents into a live world, in the engine's own memory.
#include <algorithm>
#include <cstring>
#include <map>

#include "contents.hpp"

namespace simsnap::box2d {
namespace {

constexpr int32_t least_move_capacity = 16;

// Each wanted part takes the address away from the first present one with an equal key.
template <class PartCopy, class Key, class OnPair>
void pair_up(std::vector<PartCopy>& wanted, std::vector<PartCopy>& present, Key key,
             OnPair on_pair) {
  std::multimap<decltype(key(wanted[0])), PartCopy*> waiting;
  for (PartCopy& part : present) waiting.emplace_hint(waiting.end(), key(part), &part);
  for (PartCopy& part : wanted) {
    auto [first, last] = waiting.equal_range(key(part));
    if (first == last) continue;
    part.address = std::exchange(first->second->address, nullptr);
    on_pair(part, *first->second);
    waiting.erase(first);
  }
}

// A part with a counterpart keeps that one's address, so that proxies held outside the simulation
// stay good. Exactness does not depend on it.
void take_addresses(Contents& wanted, Contents& present) {
  wanted.each_part([](auto& part) { part.address = nullptr; });
  auto fixture_key = [](const FixtureCopy& fixture) {
    return std::pair(fixture.leaves.empty() ? no_node : fixture.leaves[0],
                     fixture.shape.value.kind);
  };
  auto body_key = [&](const BodyCopy& body) {
    return body.leaf() == no_node ? std::pair(no_node, Shape::circle)
                                  : fixture_key(body.fixtures[0]);
  };
  pair_up(wanted.bodies, present.bodies, body_key, [&](BodyCopy& body, BodyCopy& existing) {
    pair_up(body.fixtures, existing.fixtures, fixture_key, [](auto& fixture, auto& other) {
      fixture.shape.address = std::exchange(other.shape.address, nullptr);
    });
  });
  // Joints pair by the live addresses of their bodies.
  for (auto& [_, joint] : wanted.joints) {
    for (int end : {0, 1})
      joint.edges[end].other.address = wanted.bodies[joint.bodies[1 - end].number].address;
  }
  auto joint_key = [](const Copy<Joint>& joint) {
    auto& edges = joint.value.edges;
    return std::tuple(joint.value.kind, edges[0].other.address, edges[1].other.address);
  };
  pair_up(wanted.joints, present.joints, joint_key, [](auto&, auto&) {});
}

template <class Item>
Item* on_heap(const std::vector<Item>& items, size_t capacity) {
  auto* array =
      static_cast<Item*>(capacity ? engine.heap_allocate(capacity * sizeof(Item)) : nullptr);
  std::ranges::copy(items, array);
  return array;
}

void write_shape(Shape* address, const ShapeCopy& shape) {
  std::memcpy(address, &shape.value, size_of(shape.value));
  address->vtable = engine.shapes[shape.value.kind].vtable;
  if (shape.value.kind != Shape::chain) return;
  address->as_chain = {on_heap(shape.chain, shape.chain.size()), int32_t(shape.chain.size())};
}

template <class Item>
void push_front(Item*& head, Item* item) {
  item->previous = nullptr;
  item->next = std::exchange(head, item);
  if (item->next) item->next->previous = item;
}

// Parts are linked oldest first, as the engine did, so that each list gets its old order.
class Builder {
 public:
  Builder(EngineWorld& world, Contents& contents)
      : world_(world), header_(world.header), contents_(contents) {}

  void add_header() {
    Header present = std::exchange(header_, contents_.header);
    header_.allocator = present.allocator;
    header_.pairs = present.pairs;
    header_.debug_draw = present.debug_draw;
    header_.contact_filter.address =
        header_.contact_filter.number ? nullptr : engine.default_filter;
    header_.contact_listener.address =
        header_.contact_listener.number ? nullptr : engine.default_listener;
    header_.destruction_listener.address = nullptr;
    header_.bodies = nullptr, header_.body_count = contents_.bodies.size();
    header_.joints = nullptr, header_.joint_count = contents_.joints.size();
    header_.contacts = nullptr, header_.contact_count = contents_.contacts.size();

    const std::vector<TreeNode>& nodes = contents_.nodes;
    engine.heap_free(present.nodes);
    header_.nodes = on_heap(nodes, nodes.size());
    header_.node_capacity = nodes.size();
    header_.node_count = nodes.size() - std::ranges::count(nodes, -1, &TreeNode::height);
    header_.proxy_count = std::ranges::count(nodes, 0, &TreeNode::height);
    int32_t moves = contents_.moves.size(), capacity = std::max(moves, least_move_capacity);
    engine.heap_free(present.moves.items);
    header_.moves = {on_heap(contents_.moves, capacity), capacity, moves};
  }

  void add_body(BodyCopy& copy) {
    Body* body = place(copy);
    body->world = &world_;
    body->fixtures = nullptr, body->fixture_count = copy.fixtures.size();
    body->joint_edges = body->contact_edges = nullptr;
    push_front(header_.bodies, body);
    for (FixtureCopy& fixture : copy.fixtures) add_fixture(body, fixture);
  }

  void add_joint(Copy<Joint>& copy) {
    Joint* joint = place(copy);
    joint->vtable = engine.joints[joint->kind].vtable;
    for (int end : {0, 1}) {
      joint->bodies[end].address = contents_.bodies[joint->bodies[end].number].address;
      if (joint->kind != Joint::gear) continue;
      Joint* coupled = contents_.joints[joint->as_gear.joints[end].number].address;
      joint->as_gear.joints[end].address = coupled;
      joint->as_gear.bodies[end] = coupled->bodies[0].address;
    }
    connect(joint, {joint->bodies[0].address, joint->bodies[1].address}, &Body::joint_edges);
    push_front(header_.joints, joint);
  }

  void add_contact(Copy<Contact>& copy) {
    Contact* contact = place(copy);
    contact->vtable = contents_.vtable_of(copy.value);
    auto& fixtures = contact->fixtures;
    for (int end : {0, 1}) fixtures[end].address = contents_.fixture_of(copy.value, end).address;
    connect(contact, {fixtures[0].address->body, fixtures[1].address->body}, &Body::contact_edges);
    push_front(header_.contacts, contact);
  }

 private:
  template <class Part>
  Part* allocate(size_t size) {
    return static_cast<Part*>(engine.block_allocate(&world_.allocator, size));
  }

  template <class Part>
  Part* place(Copy<Part>& copy) {
    if constexpr (requires { copy.value.counted; }) {
      copy.value.counted = copy.address != nullptr;
      copy.value.user_data = nullptr;
    }
    if (!copy.address) copy.address = allocate<Part>(size_of(copy.value));
    return static_cast<Part*>(std::memcpy(copy.address, &copy.value, size_of(copy.value)));
  }

  void add_fixture(Body* body, FixtureCopy& copy) {
    Fixture* fixture = place(copy);
    fixture->body = body;
    fixture->next = std::exchange(body->fixtures, fixture);
    write_shape(fixture->shape = place(copy.shape), copy.shape);
    fixture->proxies = allocate<FixtureProxy>(fixture->proxies_size());
    fixture->proxy_count = copy.leaves.size();
    for (int32_t child = 0; child < fixture->proxy_count; ++child) {
      fixture->proxies[child] = {copy.bounds[child], fixture, child, copy.leaves[child]};
      header_.nodes[copy.leaves[child]].proxy = &fixture->proxies[child];
    }
  }

  void connect(auto* part, std::array<Body*, 2> bodies, Edge* Body::* edges) {
    for (int end : {0, 1}) {
      part->edges[end] = {{bodies[1 - end]}, part};
      push_front(bodies[end]->*edges, &part->edges[end]);
    }
  }

  EngineWorld& world_;
  Header& header_;
  Contents& contents_;
};

}  // namespace

void rebuild(EngineWorld& world, Contents& contents, Contents present) {
  take_addresses(contents, present);
  // Nothing throws from here on, so the world is never left half built.
  for (Body* body = world.header.bodies; body; body = body->next) {
    for (Fixture* fixture = body->fixtures; fixture; fixture = fixture->next) {
      engine.block_free(&world.allocator, fixture->proxies, fixture->proxies_size());
      if (fixture->shape->kind == Shape::chain) engine.heap_free(fixture->shape->as_chain.vertices);
    }
  }
  Builder builder(world, contents);
  builder.add_header();
  for (BodyCopy& body : contents.bodies) builder.add_body(body);
  for (Copy<Joint>& joint : contents.joints) builder.add_joint(joint);
  for (Copy<Contact>& contact : contents.contacts) builder.add_contact(contact);
  // Last, so that no new part takes the address of one that a proxy may still point to.
  present.each_part([&](auto& part) {
    if (part.address) engine.block_free(&world.allocator, part.address, size_of(part.value));
  });
}

void overwrite_shape(Shape* address, const ShapeCopy& shape) {
  // Else it was borrowed from a world that is gone, and the memory is another's by now.
  if (address->vtable != engine.shapes[shape.value.kind].vtable) return;
  if (address->kind == Shape::chain) engine.heap_free(address->as_chain.vertices);
  write_shape(address, shape);
}

}  // namespace simsnap::box2d
