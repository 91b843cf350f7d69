#include "census.hpp"

#include <algorithm>
#include <type_traits>

namespace nb = nanobind;

namespace simsnap::box2d {
namespace {

// The engine's lists run from the newest part to the oldest; names count from the oldest.
template <class T>
std::vector<T*> oldest_first(T* newest) {
  std::vector<T*> all;
  for (T* each = newest; each; each = each->next) all.push_back(each);
  std::reverse(all.begin(), all.end());
  return all;
}

// Visits each part with its user data until `visit` returns false.
template <class Visit>
bool all_parts(EngineWorld& world, Visit visit) {
  for (Body* body = world.header.bodies; body; body = body->next) {
    if (!visit(body)) return false;
    for (Fixture* fixture = body->fixtures; fixture; fixture = fixture->next) {
      if (!visit(fixture)) return false;
    }
  }
  for (Joint* joint = world.header.joints; joint; joint = joint->next) {
    if (!visit(joint)) return false;
  }
  return true;
}

// Calls `visit(user_data, name)` on each part. `name()` is what the world's references call it.
void each_user_datum(EngineWorld& world, auto visit) {
  auto add = [&](PyObject*& user_data, const char* format, auto... indices) {
    visit(user_data, [&] {
      PyObject* name = PyUnicode_FromFormat(format, indices...);
      return name ? nb::steal<nb::str>(name) : throw nb::python_error();
    });
  };
  size_t body_index = 0, joint_index = 0;
  for (Body* body : oldest_first(world.header.bodies)) {
    add(body->user_data, "userData of body %zu", body_index);
    size_t index = 0;
    for (Fixture* fixture : oldest_first(body->fixtures)) {
      add(fixture->user_data, "userData of body %zu fixture %zu", body_index, index++);
    }
    ++body_index;
  }
  for (Joint* joint : oldest_first(world.header.joints)) {
    add(joint->user_data, "userData of joint %zu", joint_index++);
  }
}

}  // namespace

void give_user_data(EngineWorld& world, nb::dict references) {
  each_user_datum(world, [&](PyObject*& user_data, auto name) {
    if (!user_data) user_data = Py_XNewRef(PyDict_GetItem(references.ptr(), name().ptr()));
  });
}

std::vector<PyObject*> user_data_in(EngineWorld& world) {
  std::vector<PyObject*> found;
  all_parts(world, [&](auto* part) {
    if (part->user_data) found.push_back(part->user_data);
    return true;
  });
  return found;
}

Serial new_serial() {
  static Serial last = 0;
  return ++last;
}

bool Census::holds(EngineWorld& world) const {
  auto expected = parts.begin();
  bool same = all_parts(world, [&](auto* part) {
    if (expected == parts.end()) return false;
    const Part& known = *expected++;
    return part->counted && known.address == part && known.user_data == part->user_data;
  });
  return same && expected == parts.end();
}

std::shared_ptr<const Census> Census::take(EngineWorld& world,
                                           const std::shared_ptr<const Census>& previous) {
  if (previous && previous->holds(world)) return previous;
  auto census = std::make_shared<Census>();
  bool has_user_data = false;
  all_parts(world, [&]<class T>(T* part) {
    Serial serial = previous && part->counted ? previous->serial_at(part) : 0;
    if (!serial) serial = new_serial();
    part->counted = true;
    has_user_data |= part->user_data != nullptr;
    census->parts.push_back({part, serial, part->user_data});
    census->by_address_.push_back(census->parts.back());
    if constexpr (std::is_same_v<T, Fixture>) {
      census->by_address_.push_back({part->shape, serial, nullptr});
      if (part->shape->kind == Shape::chain) census->chains.push_back(part);
    }
    return true;
  });
  // A merge sort, since the addresses come in long falling runs.
  std::ranges::stable_sort(census->by_address_, {}, &Part::address);
  if (!has_user_data) return census;
  each_user_datum(world, [&](PyObject* user_data, auto name) {
    if (user_data && user_data != Py_None) census->labels.push_back({name(), user_data});
  });
  return census;
}

Serial Census::serial_at(const void* address) const {
  auto found = std::ranges::lower_bound(
      by_address_, address, {}, [](const Part& part) -> const void* { return part.address; });
  return found != by_address_.end() && found->address == address ? found->serial : 0;
}

}  // namespace simsnap::box2d
