// Saves and restores an ALEInterface field by field, since its own cloneState leaves state out.
#include <nanobind/nanobind.h>
#include <nanobind/stl/array.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <algorithm>
#include <map>

#include "bytes.hpp"
#include "image.hpp"
#include "machine.hpp"

namespace nb = nanobind;
using namespace simsnap;

namespace {

struct Layout {
  std::string identity;
  std::vector<Field> fields;  // Only their names, types and sizes still hold.
  std::vector<size_t> mask_table_sizes;
  int bank_count, stack_size;
  mutable std::weak_ptr<const Image> latest;  // Most rows of most frames are as they were.
};

const Layout& layout_of(Machine& machine) {
  static std::map<std::string, Layout> layouts;
  auto [place, is_new] = layouts.try_emplace(machine.identity());
  if (is_new) {
    place->second = {place->first, {}, {}, machine.bank_count(), machine.stack_size(), {}};
    std::vector<Field>& fields = place->second.fields;
    for (const Field& piece : machine.fields()) {
      if (!fields.empty() && std::strcmp(fields.back().name, piece.name) == 0) {
        fields.back().size += piece.size;
      } else {
        fields.push_back(piece);
      }
    }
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

// An ALEInterface, or one game of a vector environment. It must not outlive its Python object.
struct Emulator {
  stella::Interface* ale;
  std::shared_ptr<Preprocessor> preprocessor;

  std::optional<State> save() const {
    if (!ale->environment) return std::nullopt;
    Machine machine(*ale, preprocessor.get());
    scratch.clear();
    for (const Field& field : machine.fields()) {
      auto* start = static_cast<const char*>(field.address);
      scratch.insert(scratch.end(), start, start + field.size);
    }
    const Layout& layout = layout_of(machine);
    auto image = Image::copy_changes(scratch.data(), scratch.size(), layout.latest.lock());
    layout.latest = image;
    return State{&layout, machine.mode(), image};
  }

  std::optional<std::string> identity() const {
    if (!ale->environment) return std::nullopt;
    return Machine(*ale, preprocessor.get()).identity();
  }

  uint32_t mode() const { return ale->environment ? mode_of(*ale) : 0; }

  void write(const std::string& identity, std::span<const char> contents) const {
    if (!ale->environment) throw std::invalid_argument("no game is loaded");
    Machine machine(*ale, preprocessor.get());
    if (machine.identity() != identity) throw std::invalid_argument("another game is loaded");
    machine.write(contents);
  }

  void restore(const State& state) const {
    scratch.resize(state.image->size());
    state.image->read(0, scratch.size(), scratch.data());
    write(state.layout->identity, scratch);
    state.layout->latest = state.image;
  }

  // Each generator takes its words from `random_bytes(count)`.
  void reseed(nb::callable random_bytes) const {
    if (!ale->environment) return;
    for (stella::Twister* twister : Machine(*ale, preprocessor.get()).generators()) {
      uint32_t words[std::size(stella::Twister{}.words)] = {};
      nb::bytes bytes(random_bytes(sizeof words));
      std::memcpy(words, bytes.data(), std::min(sizeof words, bytes.size()));
      std::ranges::copy(words, twister->words);
      twister->position = std::size(words);
    }
  }
};

// Calls `visit(field, read)` on each. `read()` gives its bytes.
void each_field(const State& state, auto visit) {
  size_t offset = 0;
  for (const Field& field : state.layout->fields) {
    size_t size =
        &field == &state.layout->fields.back() ? state.image->size() - offset : field.size;
    visit(field, [&] {
      return filled_bytes(size, [&](char* out) { state.image->read(offset, size, out); });
    });
    offset += size;
  }
}

// Each field as its name, its dtype and its bytes.
nb::list fields_of(const State& state) {
  nb::list fields;
  each_field(state, [&](const Field& field, auto read) {
    fields.append(nb::make_tuple(field.name, field.dtype, read()));
  });
  return fields;
}

nb::object field_of(const State& state, const std::string& name) {
  nb::object found = nb::none();
  each_field(state, [&](const Field& field, auto read) {
    if (field.name == name) found = read();
  });
  return found;
}

}  // namespace

NB_MODULE(_native, module) {
  translate_errors();
  nb::class_<State>(module, "State")
      .def_ro("mode", &State::mode)
      .def_prop_ro("identity", [](const State& state) { return state.layout->identity; })
      .def_prop_ro("bank_count", [](const State& state) { return state.layout->bank_count; })
      .def_prop_ro("stack_size", [](const State& state) { return state.layout->stack_size; })
      .def_prop_ro("mask_table_sizes",
                   [](const State& state) { return state.layout->mask_table_sizes; })
      .def("fields", &fields_of)
      .def("field", &field_of);
  nb::class_<Emulator>(module, "Emulator")
      .def("__init__",
           [](Emulator* self, nb::handle ale) { new (self) Emulator{&interface_of(ale), {}}; })
      .def("save", &Emulator::save)
      .def("restore", &Emulator::restore)
      .def("reseed", &Emulator::reseed)
      .def("identity", &Emulator::identity)
      .def("mode", &Emulator::mode)
      .def("write", [](const Emulator& self, const std::string& identity, nb::bytes contents) {
        self.write(identity, {contents.c_str(), contents.size()});
      });
  nb::class_<VectorState>(module, "Vector")
      .def_ro("is_started", &VectorState::is_started)
      .def_ro("resets_in_same_step", &VectorState::resets_in_same_step)
      .def_prop_ro("rom_path", [](const VectorState& vector) { return nb::bytes(vector.rom_path); })
      .def_ro("threads", &VectorState::threads)
      .def("options", [](const VectorState& vector) { return vector.games.at(0)->options(); })
      .def("games", [](const VectorState& vector) {
        std::vector<Emulator> games;
        for (const auto& game : vector.games) games.push_back({&game->ale(), game});
        return games;
      });
  module.def("open_vector", &open_vector);
  module.def("mark_started", &mark_started);
  module.def("set_build", [](stella::Build::Release release, bool has_old_strings) {
    stella::build = {release, has_old_strings};
  });
}
