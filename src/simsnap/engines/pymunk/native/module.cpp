#include <nanobind/stl/array.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <bit>
#include <cstring>
#include <tuple>

#include "eviction.hpp"
#include "saving.hpp"

namespace munk {
namespace {

using HandlerWords = std::array<Word, sizeof(Handler) / sizeof(Word)>;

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
    result[name.c_str()] = nb::bytes(rows_of(table).data(), rows_of(table).size_bytes());
  });
  return result;
}

std::vector<HandlerWords> handler_words(const Structure& structure) {
  std::vector<HandlerWords> result;
  for (const Handler& each : structure.roster.handlers)
    result.push_back(std::bit_cast<HandlerWords>(each));
  return result;
}

template <class T>
void number_all(Numbering<T>& numbering, const nb::tuple& objects, T* (*native_in)(nb::handle)) {
  for (nb::handle object : objects) numbering.add(native_in(object));
  if (size_t(numbering.size()) != objects.size()) throw Damaged("the space lists an object twice");
}

// Fills an empty space, from untrusted tables, with parts that have their numbers already.
void assemble(nb::handle space, nb::tuple members, nb::tuple outsiders, nb::tuple shapes,
              nb::tuple constraints, const std::vector<HandlerWords>& handlers, nb::dict tables) {
  Structure structure;
  Roster& roster = structure.roster;
  number_all(roster.bodies, nb::tuple(members + outsiders), body_in);
  roster.member_bodies = int32_t(members.size());
  number_all(roster.shapes, shapes, shape_in);
  number_all(roster.constraints, constraints, constraint_in);
  for (const HandlerWords& each : handlers) roster.handlers.push_back(std::bit_cast<Handler>(each));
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
  if (!fits(*part, words.size())) throw Damaged("the numbers are those of another kind of object");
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

void open(const std::string& path, nb::type_object cdata, nb::tuple pointer_types,
          nb::object evicted, bool chipmunk, bool listed) {
  layout = {chipmunk, listed};
  library.open(path);
  CData::base_class = reinterpret_cast<PyTypeObject*>(cdata.release().ptr());
  auto keep = [&](size_t index) { return nb::object(pointer_types[index]).release().ptr(); };
  CData::type_for<Space> = keep(0);
  CData::type_for<Body> = keep(1);
  CData::type_for<Shape> = keep(2);
  CData::type_for<Constraint> = keep(3);
  CData::type_for<Handler> = keep(4);
  on_evicted = evicted.release().ptr();
}

void translate(const std::exception_ptr& thrown, void*) {
  auto raise = [](const char* name, const std::string& cause) {
    nb::object error = nb::module_::import_("simsnap.model.errors").attr(name);
    PyErr_SetString(error.ptr(), cause.c_str());
  };
  try {
    std::rethrow_exception(thrown);
  } catch (const Unsupported& error) {
    raise("UnsupportedError", error.what());
  } catch (const Damaged& error) {
    raise("FormatError", error.what() + std::string("; the snapshot is damaged, so use another"));
  }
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
  nb::register_exception_translator(translate);

  nb::class_<Parts>(module, "Parts", nb::type_slots(parts_slots))
      .def("ready", &Parts::ready)
      .def("contents", &Parts::contents);
  nb::class_<Structure>(module, "Structure")
      .def("install", &Structure::install)
      .def("tables", table_bytes)
      .def("handlers", handler_words);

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
