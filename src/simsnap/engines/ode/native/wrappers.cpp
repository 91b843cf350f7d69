// Reads and writes the private fields of PyODE's objects, at offsets that pyode/wrappers.py confirms.
#include "wrappers.hpp"

#include "layout.hpp"

namespace nb = nanobind;

namespace simsnap::ode {
namespace {

constexpr size_t space_word = 3;

PyObject*& field(nb::handle wrapper, nb::handle offset) {
  return *reinterpret_cast<PyObject**>(reinterpret_cast<char*>(wrapper.ptr()) +
                                       nb::cast<size_t>(offset));
}

}  // namespace

void bind_wrappers(nb::module_& module) {
  module.def("handle_of", [](nb::handle wrapper) { return uintptr_t(handle_of(wrapper.ptr())); });
  // Whether the wrapper leads to nothing that leads back to its geom. `space.add` tells it nothing.
  module.def("is_loose", [](nb::handle wrapper) {
    const auto* geom = static_cast<Geom*>(handle_of(wrapper.ptr()));
    PyObject* named = reinterpret_cast<PyObject**>(wrapper.ptr())[space_word];
    const bool names_its_space = named && named != Py_None && handle_of(named) == geom->space;
    return !geom->body && !names_its_space;
  });
  module.def("class_of_geom", [](nb::handle wrapper) {
    return static_cast<Geom*>(handle_of(wrapper.ptr()))->type;
  });
  module.def("space_of", [](nb::handle wrapper) {
    return uintptr_t(static_cast<Geom*>(handle_of(wrapper.ptr()))->space);
  });
  module.def("read_fields", [](nb::handle wrapper, nb::dict offsets) {
    nb::dict values;
    for (auto [name, offset] : offsets) {
      PyObject* value = field(wrapper, offset);
      values[name] = nb::handle(value ? value : Py_None);
    }
    return values;
  });
  module.def("write_fields", [](nb::handle wrapper, nb::dict offsets, nb::dict values) {
    for (auto [name, offset] : offsets) {
      PyObject* value = PyDict_GetItem(values.ptr(), name.ptr());
      if (value) Py_XSETREF(field(wrapper, offset), Py_NewRef(value));
    }
  });
  // Another thread must never run while this one holds its objects, which it may be dropping. So
  // nothing here makes an object that could start the collector, and with it Python code.
  module.def("find_wrappers", [](nb::type_object cls, nb::handle wanted) {
    nb::dict found;
    const nb::object everything = nb::module_::import_("gc").attr("get_objects")();
    for (nb::handle each : nb::borrow<nb::list>(everything)) {
      if (!PyObject_TypeCheck(each.ptr(), reinterpret_cast<PyTypeObject*>(cls.ptr()))) continue;
      const nb::int_ address(uintptr_t(handle_of(each.ptr())));
      const bool is_wanted = PySequence_Contains(wanted.ptr(), address.ptr()) == 1;
      found[address] = is_wanted ? each : nb::handle(Py_None);
    }
    return found;
  });
  // Skips the constructor, which would create an ODE object.
  module.def("allocate", [](nb::type_object cls) {
    auto* type = reinterpret_cast<PyTypeObject*>(cls.ptr());
    PyObject* wrapper = type->tp_alloc(type, 0);
    if (!wrapper) throw nb::python_error();
    return nb::steal(wrapper);
  });
}

}  // namespace simsnap::ode
