// Saves and restores an ALEInterface field by field, since its own cloneState leaves state out.
#include <nanobind/nanobind.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <cstring>
#include <map>

#include "image.hpp"
#include "machine.hpp"

namespace nb = nanobind;
using namespace simsnap;

namespace {

// ALE is bound with nanobind too, but with internals of its own, so find the C++ object by hand.
template <typename T>
T& inside(nb::handle object) {
  char* instance = reinterpret_cast<char*>(object.ptr());
  int32_t offset;
  std::memcpy(&offset, instance + sizeof(PyObject), sizeof offset);
  confirm(offset > int32_t(sizeof(PyObject)) &&
              offset + sizeof(T) <= size_t(Py_TYPE(object.ptr())->tp_basicsize),
          "Python object");
  return *reinterpret_cast<T*>(instance + offset);
}

struct Layout {
  std::string identity;
  std::vector<Field> fields;  // Only their names, types and sizes still hold.
  std::vector<size_t> mask_table_sizes;
  int bank_count;
  mutable std::weak_ptr<const Image> latest;  // Most rows of most frames are as they were.
};

const Layout& layout_of(Machine& machine) {
  static std::map<std::string, Layout> layouts;
  auto [place, is_new] = layouts.try_emplace(machine.identity());
  if (is_new) {
    place->second = {place->first, machine.fields(), {}, machine.bank_count(), {}};
    for (auto table : machine.mask_tables()) place->second.mask_table_sizes.push_back(table.size());
  }
  return place->second;
}

struct State {
  const Layout* layout;
  uint32_t mode;
  std::shared_ptr<const Image> image;
};

std::vector<char> scratch;  // The interpreter's lock guards it.

std::optional<State> save(nb::handle ale) {
  auto& interface = inside<stella::Interface>(ale);
  if (!interface.environment) return std::nullopt;
  Machine machine(interface);
  scratch.clear();
  for (const Field& field : machine.fields()) {
    auto* start = static_cast<const char*>(field.address);
    scratch.insert(scratch.end(), start, start + field.size);
  }
  const Layout& layout = layout_of(machine);
  auto image = Image::copy(scratch.data(), scratch.size(), layout.latest.lock().get());
  layout.latest = image;
  return State{&layout, interface.environment->mode, image};
}

std::optional<std::string> identity(nb::handle ale) {
  auto& interface = inside<stella::Interface>(ale);
  return interface.environment ? std::optional(Machine(interface).identity()) : std::nullopt;
}

void write_fields(nb::handle ale, const std::string& identity, std::span<const char> contents) {
  auto& interface = inside<stella::Interface>(ale);
  if (!interface.environment) throw std::invalid_argument("no game is loaded");
  Machine machine(interface);
  if (machine.identity() != identity) throw std::invalid_argument("another game is loaded");
  machine.write(contents);
}

void restore(nb::handle ale, const State& state) {
  scratch.resize(state.image->size());
  state.image->read(0, scratch.size(), scratch.data());
  write_fields(ale, state.layout->identity, scratch);
  state.layout->latest = state.image;
}

// Each field as its name, its dtype and its bytes.
nb::list fields_of(const State& state) {
  nb::list fields;
  size_t offset = 0;
  for (const Field& field : state.layout->fields) {
    bool is_last = &field == &state.layout->fields.back();
    scratch.resize(is_last ? state.image->size() - offset : field.size);
    state.image->read(offset, scratch.size(), scratch.data());
    offset += scratch.size();
    nb::bytes contents(scratch.data(), scratch.size());
    fields.append(nb::make_tuple(field.name, field.dtype, contents));
  }
  return fields;
}

}  // namespace

NB_MODULE(_native, module) {
  nb::exception<UnknownLayout>(module, "UnknownLayout");
  nb::class_<State>(module, "State")
      .def_ro("mode", &State::mode)
      .def_prop_ro("identity", [](const State& state) { return state.layout->identity; })
      .def_prop_ro("bank_count", [](const State& state) { return state.layout->bank_count; })
      .def_prop_ro("mask_table_sizes",
                   [](const State& state) { return state.layout->mask_table_sizes; })
      .def("fields", &fields_of);
  module.def("save", &save);
  module.def("restore", &restore);
  module.def("identity", &identity);
  module.def("mode", [](nb::handle ale) {
    const stella::Environment* environment = inside<stella::Interface>(ale).environment;
    return environment ? environment->mode : 0;
  });
  module.def("write", [](nb::handle ale, const std::string& identity, nb::bytes contents) {
    write_fields(ale, identity, {contents.c_str(), contents.size()});
  });
}
