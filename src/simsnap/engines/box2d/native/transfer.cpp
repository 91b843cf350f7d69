#include "transfer.hpp"

#include <algorithm>

namespace nb = nanobind;

namespace simsnap::box2d {
namespace {

bool has_tree(const Contents& contents) {
  auto lost_a_joint = [](const Copy<Joint>& joint) {
    auto& coupled = joint.value.as_gear.joints;
    return joint.value.kind == Joint::gear &&
           (coupled[0].number == gone || coupled[1].number == gone);
  };
  return !contents.header.is_locked() && std::ranges::none_of(contents.joints, lost_a_joint);
}

const Relocation::Part* part_around(const World& twin, const void* pointer) {
  auto* address = static_cast<const char*>(pointer);
  const auto& parts = twin.relocation.parts;
  auto after = std::ranges::upper_bound(parts, address, {}, &Relocation::Part::from);
  if (after == parts.begin()) return nullptr;
  return address < after[-1].from + after[-1].size ? &after[-1] : nullptr;
}

}  // namespace

bool transfer_world(World& twin, World& source, const State& state) {
  NoCollection paused;
  Contents contents = state.contents(), present = twin.contents();
  if (!has_tree(contents) || scene_difference(contents, present)) return false;
  Relocation moved;
  auto bytes = [](void* address) { return static_cast<char*>(address); };
  contents.each_part([&](auto& part) {
    moved.parts.push_back({bytes(part.address), nullptr, size_of(part.value), name_of(part.value)});
  });
  moved.parts.push_back(
      {bytes(&source.live()), bytes(&twin.live()), sizeof(EngineWorld), "b2World"});
  for (nb::handle proxy : source.retired_in(state)) moved.retired.insert(proxy.ptr());

  twin.rebuild(contents, std::move(present));
  auto next = moved.parts.begin();
  contents.each_part([&](auto& part) { next++->to = bytes(part.address); });
  // A merge sort, since the addresses come in long runs.
  std::ranges::stable_sort(moved.parts, {}, &Relocation::Part::from);
  twin.relocation = std::move(moved);
  return true;
}

void* transfer_address(const World& twin, const void* address, std::string_view classname) {
  const Relocation::Part* part = part_around(twin, address);
  if (!part || part->from != address) return nullptr;
  bool is_base = classname == "b2Joint" || classname == "b2Shape";
  bool fits =
      is_base ? part->classname.ends_with(classname.substr(2)) : part->classname == classname;
  return fits ? part->to : nullptr;
}

nb::object transfer_proxy(const ProxyClass& cls, nb::handle partner, nb::handle proxy,
                          nb::handle twins) {
  nb::object declined = nb::borrow(Py_NotImplemented);
  SwigPointer& pointer = pointer_of(proxy);
  World* source = World::containing(pointer.address);
  nb::object world = source ? source->owner() : nb::none();
  if (world.is_none()) return make_proxy(cls, nullptr);
  // The snapshot may lack the world, and the tree then names the fault.
  int has_world = PySequence_Contains(twins.ptr(), world.ptr());
  if (has_world < 0) throw nb::python_error();
  if (!has_world) return is_retired(pointer) ? make_proxy(cls, nullptr) : declined;

  const World& destination = World::of(nb::object(twins[world]));
  if (destination.relocation.retired.contains(proxy.ptr())) return make_proxy(cls, nullptr);
  const Relocation::Part* part = part_around(destination, pointer.address);
  // A view of a destroyed part still shows its last value, which the tree keeps.
  if (!part && cls.plain_size) return declined;
  size_t offset = part ? static_cast<char*>(pointer.address) - part->from : 0;
  void* address = offset ? part->to + offset
                         : transfer_address(destination, pointer.address, cls.live->tp_name);
  // A proxy is never pointed elsewhere, since its address is its hash.
  bool fits = Py_TYPE(partner.ptr()) == cls.live && !pointer_of(partner).owns &&
              pointer_of(partner).address == address;
  return fits ? nb::borrow(partner) : make_proxy(cls, address);
}

}  // namespace simsnap::box2d
