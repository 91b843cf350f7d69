// Reads and writes the private fields of PyODE's objects, at offsets that wrappers.py confirms.
#include "wrappers.hpp"

#include "layout.hpp"

namespace nb = nanobind;

namespace simsnap::ode {
namespace {

PyObject*& field(nb::handle wrapper, nb::handle offset) {
  return *reinterpret_cast<PyObject**>(reinterpret_cast<char*>(wrapper.ptr()) +
                                       nb::cast<size_t>(offset));
}

}  // namespace

void bind_wrappers(nb::module_& module) {
  module.def("handle_of", [](nb::handle wrapper) { return uintptr_t(handle_of(wrapper.ptr())); });
  module.def("is_loose", [](nb::handle wrapper) {
    const auto* geom = static_cast<Geom*>(handle_of(wrapper.ptr()));
    return !geom->space && !geom->body;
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
  // Skips the constructor, which would create an ODE object.
  module.def("allocate", [](nb::type_object cls) {
    auto* type = reinterpret_cast<PyTypeObject*>(cls.ptr());
    PyObject* wrapper = type->tp_alloc(type, 0);
    if (!wrapper) throw nb::python_error();
    return nb::steal(wrapper);
  });
}

}  // namespace simsnap::ode
