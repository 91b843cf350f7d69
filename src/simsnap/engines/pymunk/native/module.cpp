#include <nanobind/stl/string.h>

#include <tuple>

#include "bytes.hpp"
#include "fingerprint.hpp"
#include "got_patch.hpp"
#include "roster.hpp"
#include "structure.hpp"

namespace munk {
namespace {

using simsnap::to_bytes;

void fill(auto& table, const nb::bytes& bytes) { munk::fill(table, bytes.data(), bytes.size()); }

Vector<Word> words_of(nb::handle bytes) {
  Vector<Word> words;
  fill(words, nb::cast<nb::bytes>(bytes));
  return words;
}

// Each table's NumPy type and number of columns.
nb::dict table_formats() {
  nb::dict formats;
  const Tables tables;
  Tables::each(tables, [&]<class Scalar>(const std::string& name, const auto& table, Scalar) {
    const char* type = std::is_same_v<Scalar, double> ? "f8"
                       : std::is_signed_v<Scalar>     ? "i4"
                                                      : "u8";
    formats[name.c_str()] = nb::make_tuple(type, sizeof(rows_of(table)[0]) / sizeof(Scalar));
  });
  return formats;
}

nb::dict table_bytes(const Structure& structure) {
  nb::dict result;
  Tables::each(*structure.tables(), [&](const std::string& name, const auto& table, auto) {
    result[name.c_str()] = to_bytes(rows_of(table));
  });
  return result;
}

nb::list handler_bytes(const Structure& structure) {
  nb::list result;
  auto tables = structure.tables();
  for (const Handler& each : tables->handlers) result.append(to_bytes(rows_of(each)));
  return result;
}

// None if the space no longer has the fingerprint that `parts` were listed with.
nb::object read_space(nb::handle space, const Fingerprint& fingerprint, const Parts& parts,
                      nb::tuple handlers) {
  simsnap::NoCollection no_collection;  // No Python code may run while we read.
  const Space& native = *idle_space_in(space);
  return fingerprint.matches(space) ? nb::cast(Structure(native, parts, handlers)) : nb::none();
}

// Fills an empty space, from untrusted tables, with parts that have their numbers already.
void assemble(nb::handle space, nb::tuple numbered, nb::bytes handlers, nb::dict packed) {
  Parts parts;
  parts.roster = roster_of(numbered);
  Tables tables;
  fill(tables.handlers, handlers);
  Tables::each(tables, [&](const std::string& name, auto& table, auto) {
    fill(table, nb::cast<nb::bytes>(packed[name.c_str()]));
  });
  validate(parts.roster, tables);
  install(space, parts, tables, false);
}

void empty(nb::handle space) {
  Tables tables;
  tables.counters.iterations = 1;
  install(space, {}, tables, false);
}

// `handles` are what the engine is to pass to the callbacks of the twin's handlers.
void transfer(const Structure& structure, nb::handle twin, const Parts& parts, nb::list handles,
              bool is_intact) {
  auto tables = structure.tables();
  if (handles.size()) {
    auto changed = std::make_shared<Tables>(*tables);
    for (size_t at = 0; at < handles.size(); ++at) {
      changed->handlers.at(at).handle = reinterpret_cast<void*>(nb::cast<uintptr_t>(handles[at]));
    }
    tables = changed;
  }
  install(twin, parts, *tables, is_intact);
}

// Takes the part out of any space and gives it these numbers.
template <class T>
T* overwrite(nb::handle object, T* part, const nb::bytes& values) {
  Space* space = part->space;
  if constexpr (std::is_same_v<T, Body>) space = part->shapes ? part->shapes->space : space;
  if (is_busy(space)) refuse_busy_space();
  if (space) {
    evict(*part);
    nb::borrow(on_evicted)(object);
  }
  write_values(*part, words_of(values));
  return part;
}

void find_library(const std::string& path) {
  auto loaded = simsnap::Library::at(path);
  auto find = [&](auto& slot, const char* name) { simsnap::bind_symbol(loaded, name, slot); };
  find(library.new_space, "cpSpaceNew");
  find(library.free_space, "cpSpaceFree");
  find(library.use_grid, "cpSpaceUseSpatialHash");
  find(library.remove_body, "cpSpaceRemoveBody");
  find(library.remove_shape, "cpSpaceRemoveShape");
  find(library.add_handler, "cpSpaceAddCollisionHandler");
  find(library.remove_from_set, "cpHashSetRemove");
  find(library.idle_handler, "cpCollisionHandlerDoNothing");

  Space* probe = library.new_space();
  library.tree_kind = probe->static_index->kind;
  library.new_handler = *library.add_handler(probe, 0, 0);
  library.new_handler.type_a = library.new_handler.type_b = Handler::kAnyType;
  library.free_space(probe);
}

void open(const std::string& path, nb::type_object cdata, nb::tuple pointer_types,
          nb::object evicted, bool chipmunk, bool listed) {
  layout = {chipmunk, listed};
  find_library(path);
  CData::base_class = reinterpret_cast<PyTypeObject*>(cdata.release().ptr());
  auto keep = [&](size_t index) { return nb::object(pointer_types[index]).release().ptr(); };
  CData::type_for<Space> = keep(0);
  CData::type_for<Body> = keep(1);
  CData::type_for<Shape> = keep(2);
  CData::type_for<Constraint> = keep(3);
  CData::type_for<Handler> = keep(4);
  on_evicted = evicted.release().ptr();
}

// Lets the collector see the `objects` of a `T`, and drop them.
template <class T>
struct Collected {
  static int traverse(PyObject* self, visitproc visit, void* arg) {
    Py_VISIT(Py_TYPE(self));
    if (!nb::inst_ready(self)) return 0;
    for (const nb::object& object : nb::inst_ptr<T>(self)->objects()) Py_VISIT(object.ptr());
    return 0;
  }

  static int clear(PyObject* self) {
    if (nb::inst_ready(self)) std::exchange(*nb::inst_ptr<T>(self), {});
    return 0;
  }

  static inline PyType_Slot slots[] = {{Py_tp_traverse, reinterpret_cast<void*>(traverse)},
                                       {Py_tp_clear, reinterpret_cast<void*>(clear)},
                                       {0, nullptr}};
};

// Null for the state of a part in a space.
const Parts* parts_in(nb::handle state) {
  return PyTuple_CheckExact(state.ptr()) ? &nb::cast<const Parts&>(state[0]) : nullptr;
}

}  // namespace
}  // namespace munk

NB_MODULE(_native, module) {
  using namespace munk;
  simsnap::translate_errors();

  nb::class_<Parts>(module, "Parts", nb::type_slots(Collected<Parts>::slots))
      .def("ready", &Parts::ready)
      .def("translated", &Parts::translated, nb::arg(), nb::arg().none(), nb::arg())
      .def("translate_to", &Parts::translate_to)
      .def("contents",
           [](const Parts& parts, nb::bytes values) { return parts.contents(words_of(values)); });
  nb::class_<Fingerprint>(module, "Fingerprint", nb::type_slots(Collected<Fingerprint>::slots))
      .def(nb::init<nb::handle>())
      .def("matches", &Fingerprint::matches);
  nb::class_<Structure>(module, "Structure", nb::is_weak_referenceable())
      .def("install", [](const Structure& structure, nb::handle space, const Parts& parts,
                         bool is_intact) { install(space, parts, *structure.tables(), is_intact); })
      .def("transfer", transfer)
      .def("pack", &Structure::pack, nb::arg().none())
      .def("values",
           [](const Structure& structure) { return to_bytes(structure.tables()->values); })
      .def("tables", table_bytes)
      .def("handlers", handler_bytes);

  module.def("open", munk::open);
  module.def("define_constraint", [](nb::handle sample, size_t words) {
    library.constraint_words.emplace_back(constraint_in(sample)->kind, words);
  });
  module.def("target", target, nb::arg().none());
  module.def("table_formats", table_formats);

  module.def("save_body", save_body);
  module.def("save_shape", save_shape);
  module.def("save_constraint", save_constraint);
  module.def("ready_part", [](nb::handle, nb::handle state) {
    if (const Parts* parts = parts_in(state)) parts->ready();
  });
  module.def("restore_part", [](nb::handle, nb::handle state) {
    const Parts* parts = parts_in(state);
    if (!parts) return;
    Vector<Word> values = words_of(state[1]);
    parts->leave_other_spaces(values);
    parts->write_values(values);
    parts->write_links();
  });

  module.def("overwrite_body",
             [](nb::handle body, nb::bytes values) { overwrite(body, body_in(body), values); });
  module.def(
      "overwrite_shape",
      [](nb::handle shape, nb::bytes values, nb::handle body) {
        Body* native = body.is_none() ? nullptr : body_in(body);
        overwrite(shape, shape_in(shape), values)->body = native;
      },
      nb::arg(), nb::arg(), nb::arg().none());
  module.def("overwrite_constraint",
             [](nb::handle object, nb::bytes values, nb::handle a, nb::handle b) {
               std::pair ends(body_in(a), body_in(b));
               Constraint* constraint = overwrite(object, constraint_in(object), values);
               std::tie(constraint->a, constraint->b) = ends;
             });

  module.def("require_idle", [](nb::handle space) { idle_space_in(space); });
  module.def("list_space", list_space);
  module.def("read_space", read_space);
  module.def("mute_separations",
             [](uintptr_t address) { mute_separations(*reinterpret_cast<Space*>(address)); });
  module.def("empty", munk::empty);
  module.def("assemble", assemble);
}
