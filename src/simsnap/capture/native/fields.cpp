#include "fields.hpp"

#include <algorithm>

#include "capture.hpp"

namespace simsnap {
namespace {

std::span<char> fields_from(nb::handle object, Py_ssize_t offset) {
  Py_ssize_t size = Py_TYPE(object.ptr())->tp_basicsize;
  if (offset < Py_ssize_t(sizeof(PyObject)) || offset > size) throw nb::index_error();
  return {reinterpret_cast<char*>(object.ptr()) + offset, size_t(size - offset)};
}

// `value` is a tuple of the object, or empty for a null field.
void set_reference(nb::handle object, Py_ssize_t offset, nb::tuple value) {
  if (fields_from(object, offset).size() < sizeof(PyObject*)) throw nb::index_error();
  PyObject* next = value.size() ? Py_NewRef(PyTuple_GET_ITEM(value.ptr(), 0)) : nullptr;
  Py_XDECREF(std::exchange(slot_of(object.ptr(), {{}, offset}), next));
}

// Each keeps its identity and takes all the other's fields, so reference counts stay right.
void swap_fields(nb::handle first, nb::handle second) {
  if (!first.type().is(second.type())) throw nb::type_error("objects of different classes");
  auto ours = fields_from(first, sizeof(PyObject)), theirs = fields_from(second, sizeof(PyObject));
  std::swap_ranges(ours.begin(), ours.end(), theirs.begin());
}

nb::object referent(nb::handle weak) {
#if PY_VERSION_HEX >= 0x030D0000
  PyObject* target;
  check(PyWeakref_GetRef(weak.ptr(), &target));
  return target ? nb::steal(target) : nb::none();
#else
  return checked(Py_XNewRef(PyWeakref_GetObject(weak.ptr())));
#endif
}

// Python code that looks through gc.get_objects() lets other threads run while it holds all their
// objects. They then cannot free one, and `tuple(generator)` fails there with a SystemError.
nb::list instances_of(nb::type_object cls) {
  nb::list found;
  const auto everything = nb::borrow<nb::list>(nb::module_::import_("gc").attr("get_objects")());
  for (nb::handle each : everything) {
    if (PyObject_TypeCheck(each.ptr(), reinterpret_cast<PyTypeObject*>(cls.ptr()))) {
      found.append(each);
    }
  }
  return found;
}

}  // namespace

void bind_fields(nb::module_& module) {
  module.def("set_reference", set_reference);
  module.def("swap_fields", swap_fields);
  module.def("referent", referent);
  module.def("instances_of", instances_of);
}

}  // namespace simsnap
