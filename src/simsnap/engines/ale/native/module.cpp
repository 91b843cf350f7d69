// Saves and restores an ALEInterface field by field, since its own cloneState leaves state out.
#include <nanobind/nanobind.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <chrono>
#include <cstring>
#include <map>
#include <numeric>
#include <thread>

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
  int bank_count, stack_size;
  mutable std::weak_ptr<const Image> latest;  // Most rows of most frames are as they were.
};

const Layout& layout_of(Machine& machine) {
  static std::map<std::string, Layout> layouts;
  auto [place, is_new] = layouts.try_emplace(machine.identity());
  if (is_new) {
    place->second = {place->first, machine.fields(), {}, machine.bank_count(), machine.stack_size(), {}};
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
  stella::Interface* interface;
  stella::Preprocessor* preprocessor = nullptr;

  std::optional<State> save() const {
    if (!interface->environment) return std::nullopt;
    Machine machine(*interface, preprocessor);
    scratch.clear();
    for (const Field& field : machine.fields()) {
      auto* start = static_cast<const char*>(field.address);
      scratch.insert(scratch.end(), start, start + field.size);
    }
    const Layout& layout = layout_of(machine);
    auto image = Image::copy(scratch.data(), scratch.size(), layout.latest.lock().get());
    layout.latest = image;
    return State{&layout, machine.mode(), image};
  }

  std::optional<std::string> identity() const {
    if (!interface->environment) return std::nullopt;
    return Machine(*interface, preprocessor).identity();
  }

  uint32_t mode() const { return interface->environment ? interface->environment->mode : 0; }

  void write(const std::string& identity, std::span<const char> contents) const {
    if (!interface->environment) throw std::invalid_argument("no game is loaded");
    Machine machine(*interface, preprocessor);
    if (machine.identity() != identity) throw std::invalid_argument("another game is loaded");
    machine.write(contents);
  }

  void restore(const State& state) const {
    scratch.resize(state.image->size());
    state.image->read(0, scratch.size(), scratch.data());
    write(state.layout->identity, scratch);
    state.layout->latest = state.image;
  }
};

// The games of a vector environment once its threads sleep, or nothing if a batch is under way.
std::optional<std::vector<Emulator>> games_of(nb::handle object) {
  auto& vectorizer = inside<stella::Vectorizer>(object);
  size_t count = vectorizer.count;
  confirm(vectorizer.games.size() == count && vectorizer.workers.size() == size_t(vectorizer.threads) &&
              vectorizer.last_received.size() == size_t(vectorizer.batch_size),
          "vector environment");
  confirm(vectorizer.queue->capacity == 2 * count && vectorizer.staging->count == count,
          "vector environment");
  if (!vectorizer.staging->ordered) {
    throw Unsupported(
        "with batch_size below num_envs, games run in no fixed order; leave batch_size out");
  }
  auto deadline = std::chrono::steady_clock::now() + std::chrono::seconds(30);
  while (vectorizer.queue->semaphore != -vectorizer.threads) {
    if (std::chrono::steady_clock::now() > deadline) return std::nullopt;
    std::this_thread::yield();
  }
  if (vectorizer.staging->staged) return std::nullopt;
  std::vector<Emulator> games;
  for (stella::Preprocessor* game : vectorizer.games) {
    confirm(game->stack_size == vectorizer.stack_size && game->raw_frames.size() == 2 &&
                game->stack.size() == vectorizer.observation_size,
            "preprocessor");
    games.push_back({game->interface, game});
  }
  return games;
}

// What a first reset does besides resetting the games.
void mark_started(nb::handle object, bool started) {
  auto& vectorizer = inside<stella::Vectorizer>(object);
  vectorizer.never_reset = !started;
  std::iota(vectorizer.last_received.begin(), vectorizer.last_received.end(), 0);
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
  nb::register_exception_translator([](const std::exception_ptr& thrown, void*) {
    try {
      std::rethrow_exception(thrown);
    } catch (const Unsupported& error) {
      nb::object type = nb::module_::import_("simsnap.model.errors").attr("UnsupportedError");
      PyErr_SetString(type.ptr(), error.what());
    }
  });
  nb::class_<State>(module, "State")
      .def_ro("mode", &State::mode)
      .def_prop_ro("identity", [](const State& state) { return state.layout->identity; })
      .def_prop_ro("bank_count", [](const State& state) { return state.layout->bank_count; })
      .def_prop_ro("stack_size", [](const State& state) { return state.layout->stack_size; })
      .def_prop_ro("mask_table_sizes",
                   [](const State& state) { return state.layout->mask_table_sizes; })
      .def("fields", &fields_of);
  nb::class_<Emulator>(module, "Emulator")
      .def("__init__",
           [](Emulator* self, nb::handle ale) { new (self) Emulator{&inside<stella::Interface>(ale)}; })
      .def("save", &Emulator::save)
      .def("restore", &Emulator::restore)
      .def("identity", &Emulator::identity)
      .def("mode", &Emulator::mode)
      .def("write", [](const Emulator& self, const std::string& identity, nb::bytes contents) {
        self.write(identity, {contents.c_str(), contents.size()});
      });
  module.def("games_of", &games_of);
  module.def("mark_started", &mark_started);
  module.def("is_started",
             [](nb::handle object) { return !inside<stella::Vectorizer>(object).never_reset; });
}
