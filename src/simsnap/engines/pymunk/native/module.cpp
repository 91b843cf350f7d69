#include <nanobind/stl/string.h>

#include <tuple>

#include "bytes.hpp"
#include "got_patch.hpp"
#include "saving.hpp"

namespace munk {
namespace {

using simsnap::to_bytes;

template <class Row>
std::span<const Row> rows_of(const Row& row) {
  return {&row, 1};
}

template <class Row>
std::span<const Row> rows_of(const Vector<Row>& rows) {
  return rows;
}

template <class Row>
void fill(Row& row, const nb::bytes& bytes) {
  if (bytes.size() != sizeof row) throw Damaged("a table that must have one row has not");
  std::memcpy(&row, bytes.data(), sizeof row);
}

template <class Row>
void fill(Vector<Row>& rows, const nb::bytes& bytes) {
  rows.resize(bytes.size() / sizeof(Row));
  if (!rows.empty()) std::memcpy(rows.data(), bytes.data(), rows.size() * sizeof(Row));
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
  Tables::each(structure.tables, [&](const std::string& name, const auto& table, auto) {
    result[name.c_str()] = to_bytes(rows_of(table));
  });
  return result;
}

nb::list handler_bytes(const Structure& structure) {
  nb::list result;
  for (const Handler& each : structure.roster.handlers) result.append(to_bytes(rows_of(each)));
  return result;
}

template <class T>
void number_all(Numbering<T>& numbering, const nb::tuple& objects, T* (*native_in)(nb::handle)) {
  for (nb::handle object : objects) numbering.add(native_in(object));
  if (size_t(numbering.size()) != objects.size()) throw Damaged("the space lists an object twice");
}

// Fills an empty space, from untrusted tables, with parts that have their numbers already.
void assemble(nb::handle space, nb::tuple members, nb::tuple outsiders, nb::tuple shapes,
              nb::tuple constraints, nb::bytes handlers, nb::dict tables) {
  Structure structure;
  Roster& roster = structure.roster;
  number_all(roster.bodies, nb::tuple(members + outsiders), body_in);
  roster.member_bodies = int32_t(members.size());
  number_all(roster.shapes, shapes, shape_in);
  number_all(roster.constraints, constraints, constraint_in);
  fill(roster.handlers, handlers);
  Tables::each(structure.tables, [&](const std::string& name, auto& table, auto) {
    fill(table, nb::cast<nb::bytes>(tables[name.c_str()]));
  });
  validate(roster, structure.tables);
  structure.install(space, {});
}

void empty(nb::handle space) {
  Structure structure;
  structure.tables.counters.iterations = 1;
  structure.install(space, {});
}

// Takes the part out of any space and gives it these numbers.
template <class T>
T* overwrite(nb::handle object, T* part, const nb::bytes& values) {
  Vector<Word> words;
  fill(words, values);
  Space* space = part->space;
  if constexpr (std::is_same_v<T, Body>) space = part->shapes ? part->shapes->space : space;
  if (is_busy(space)) refuse_busy_space();
  if (space) {
    evict(*part);
    nb::borrow(on_evicted)(object);
  }
  write_values(*part, words);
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

int traverse_parts(PyObject* self, visitproc visit, void* arg) {
  Py_VISIT(Py_TYPE(self));
  if (!nb::inst_ready(self)) return 0;
  for (const nb::object& object : nb::inst_ptr<Parts>(self)->objects()) Py_VISIT(object.ptr());
  return 0;
}

int clear_parts(PyObject* self) {
  if (nb::inst_ready(self)) std::exchange(*nb::inst_ptr<Parts>(self), {});
  return 0;
}

PyType_Slot parts_slots[] = {{Py_tp_traverse, reinterpret_cast<void*>(traverse_parts)},
                             {Py_tp_clear, reinterpret_cast<void*>(clear_parts)},
                             {0, nullptr}};

const Parts* parts_in(nb::handle state) {
  static const nb::handle type = nb::type<Parts>();
  return state.type().is(type) ? nb::inst_ptr<Parts>(state) : nullptr;
}

}  // namespace
}  // namespace munk

NB_MODULE(_native, module) {
  using namespace munk;
  simsnap::translate_errors();

  nb::class_<Parts>(module, "Parts", nb::type_slots(parts_slots))
      .def("ready", &Parts::ready)
      .def("contents", &Parts::contents);
  nb::class_<Structure>(module, "Structure")
      .def("install", &Structure::install)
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
    parts->leave_other_spaces();
    parts->write_values();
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
  module.def("save_space", save_space);
  module.def("mute_separations",
             [](uintptr_t address) { mute_separations(*reinterpret_cast<Space*>(address)); });
  module.def("empty", munk::empty);
  module.def("assemble", assemble);
}
