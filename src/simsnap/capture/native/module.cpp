#include <nanobind/stl/string.h>

#include <algorithm>

#include "capture.hpp"
#include "fields.hpp"
#include "fingerprint.hpp"
#include "float_mode.hpp"
#include "reference_count.hpp"
#include "sets.hpp"
#include "shared_members.hpp"
#include "twins.hpp"

using namespace simsnap;

namespace {

// A simulation may hold its own snapshots, so the collector has to see these references.
int traverse(PyObject* self, visitproc visit, void* arg) {
  Py_VISIT(Py_TYPE(self));
  if (!nb::inst_ready(self)) return 0;
  const Capture& capture = *nb::inst_ptr<Capture>(self);
  if (capture.lender) return visit(capture.lender, arg);
  for (PyObject* object : capture.references) Py_VISIT(object);
  return 0;
}

int clear(PyObject* self) {
  if (nb::inst_ready(self)) nb::inst_ptr<Capture>(self)->clear();
  return 0;
}

PyType_Slot collector_slots[] = {{Py_tp_traverse, reinterpret_cast<void*>(traverse)},
                                 {Py_tp_clear, reinterpret_cast<void*>(clear)},
                                 {0, nullptr}};

nb::object to_tuple(const Capture& capture, Run run, nb::handle mark_excluded) {
  // A walk that failed leaves its last run open.
  auto objects = capture.slice(run.end < run.begin ? Run{} : run);
  nb::object tuple = checked(PyTuple_New(objects.size()));
  for (size_t i = 0; i < objects.size(); ++i) {
    nb::object item = nb::borrow(objects[i]);
    if (capture.excluded.contains(run.begin + i)) item = mark_excluded(item);
    PyTuple_SET_ITEM(tuple.ptr(), i, item.release().ptr());
  }
  return tuple;
}

nb::list entries(const Capture& capture, nb::handle mark_excluded) {
  nb::list result;
  for (const Entry& entry : capture.entries) {
    nb::tuple hook = entry.hook_state ? nb::make_tuple(nb::handle(entry.hook_state)) : nb::tuple();
    result.append(nb::make_tuple(nb::handle(entry.object), entry.rule->source,
                                 to_tuple(capture, entry.items, mark_excluded), entry.keyed,
                                 to_tuple(capture, entry.attributes, mark_excluded), hook,
                                 entry.state != nullptr,
                                 entry.dict ? nb::borrow(entry.dict) : nb::none()));
  }
  return result;
}

nb::object state(const Capture& capture, size_t index) {
  const Entry& entry = capture.entries.at(index);
  if (entry.state) return nb::borrow(entry.state);
  auto bytes = capture.bytes_of(entry);
  if (entry.rule->kind == Kind::Array) return capture.arrays[entry.array].layout(bytes);
  return nb::bytes(bytes.data(), bytes.size());
}

void fill_array(const Capture& capture, size_t index, nb::handle array, size_t offset) {
  const Entry& entry = capture.entries.at(index);
  if (entry.state || entry.rule->kind != Kind::Array) throw nb::type_error("not a plain array");
  capture.arrays[entry.array].copy_into(array.ptr(), offset, capture.bytes_of(entry));
}

// The next two spare the usual save and restore any further call from Python.
bool save(Capture& capture, nb::handle root, nb::tuple skipped, nb::tuple classes) {
  capture.save(root, skipped, classes);
  return capture.has_engine && !capture.doubtful;
}

bool restore_plainly(Capture& capture) {
  if (capture.fallible || capture.float_mode != float_mode()) return false;
  try {
    capture.ready();
  } catch (nb::python_error& error) {
    if (!error.matches(PyExc_Exception)) throw;
    return false;
  } catch (const std::exception&) {
    return false;
  }
  try {
    capture.restore();
  } catch (nb::python_error& error) {
    if (error.matches(PyExc_Exception)) return false;
    // An interrupt must not leave it half done.
    capture.restore();
    throw;
  }
  return true;
}

bool root_holds(const Capture& capture, nb::tuple items) {
  auto saved = capture.slice(capture.entries.at(0).items);
  return std::ranges::equal(saved, std::span(PySequence_Fast_ITEMS(items.ptr()), items.size()));
}

}  // namespace

NB_MODULE(_native, m) {
  import_numpy();
  // The rules live as long as the process, and with them the kinds that they name.
  nb::set_leak_warnings(false);

  nb::enum_<Kind>(m, "Kind")
      .value("ATOM", Kind::Atom)
      .value("ALONE", Kind::Alone)
      .value("UNKNOWN", Kind::Unknown)
      .value("MODULE", Kind::Module)
      .value("OBJECT", Kind::Object)
      .value("TUPLE", Kind::Tuple)
      .value("LIST", Kind::List)
      .value("DICT", Kind::Dict)
      .value("SET", Kind::Set)
      .value("FROZENSET", Kind::FrozenSet)
      .value("ARRAY", Kind::Array)
      .value("BUFFER", Kind::Buffer)
      .value("POINTER", Kind::Pointer)
      .value("ADAPTED", Kind::Adapted);

  nb::class_<Capture>(m, "Capture", nb::type_slots(collector_slots), nb::is_weak_referenceable())
      .def(nb::init<>())
      .def("save", save, nb::arg().none(), nb::arg(), nb::arg())
      .def("restore_plainly", restore_plainly)
      .def("ready", &Capture::ready)
      .def("restore", &Capture::restore)
      .def("exclude", &Capture::exclude, nb::arg(), nb::arg(), nb::arg().none())
      .def("drop", &Capture::drop)
      .def("expanded", expanded)
      .def("entries", entries)
      .def("implied",
           [](const Capture& capture) { return to_tuple(capture, capture.implied, nb::none()); })
      .def("outside_references", outside_references)
      .def("root_holds", root_holds)
      .def("fingerprint_of_rules", fingerprint_of_rules)
      .def("python_classes", python_classes)
      .def("state", state)
      .def("fill_array", fill_array)
      .def_prop_ro("empty", [](const Capture& capture) { return capture.entries.empty(); })
      .def_ro("float_mode", &Capture::float_mode)
      .def_ro("has_engine", &Capture::has_engine)
      .def_ro("fallible", &Capture::fallible)
      .def_rw("doubtful", &Capture::doubtful)
      .def_ro("current", &Capture::current);

  m.def("set_classifier", set_classifier);
  m.def("set_implier", set_implier);
  m.def("note_user", note_user);
  m.def("set_dict", [](nb::handle object, nb::dict dict) { set_dict(object.ptr(), dict.ptr()); });
  m.def("forget_rules", forget_rules);
  m.def("rule_for", [](nb::handle object) { return rule_for(object.ptr())->source; },
        nb::arg().none());
  m.def("vouch_for", vouch_for);
  m.def("forget_vouched", forget_vouched);
  m.def("float_mode", float_mode);
  m.def("describe_float_mode", describe_float_mode);
  m.def("fingerprint", fingerprint);
  bind_fields(m);
  bind_twins(m);
  bind_shared_members(m);
  m.def("assign_attributes", assign_attributes);
  m.def("assign_items", assign_items);
  m.def("copy_set", [](nb::set original) {
    std::vector<char> layout;
    std::vector<PyObject*> keys = read_set(original.ptr(), layout);
    nb::set twin;
    write_set(twin.ptr(), keys, layout);
    return twin;
  });
}
