// The binary format's tree, and calls that handle many data at once.
#define SIMSNAP_IMPORTS_NUMPY
#include "tree.hpp"
// After Python's own header.
#include <structmember.h>

#include <cstring>

namespace simsnap {

Model model;

void check_depth(size_t depth) {
  if (depth > model.tree_depth) {
    throw Malformed{"the depth of the tree is " + std::to_string(depth) + ", past the limit of " +
                    std::to_string(model.tree_depth)};
  }
}

void check_tuple_depth(size_t depth) {
  if (depth > model.tuple_depth) {
    throw Malformed{"tuples are nested past the limit of " + std::to_string(model.tuple_depth)};
  }
}

namespace {

PyTypeObject* kept_type(nb::object type) {
  return reinterpret_cast<PyTypeObject*>(type.release().ptr());
}

template <size_t N>
Class<N> slotted(nb::object type, const std::array<const char*, N>& names) {
  Class<N> found{kept_type(type), {}};
  for (size_t i = 0; i < N; ++i) {
    nb::object slot = type.attr(names[i]);
    if (!Py_IS_TYPE(slot.ptr(), &PyMemberDescr_Type)) throw nb::type_error("a field is no slot");
    found.offsets[i] = reinterpret_cast<PyMemberDescrObject*>(slot.ptr())->d_member->offset;
  }
  return found;
}

bool equal(PyObject* a, PyObject* b) {
  int answer = PyObject_RichCompareBool(a, b, Py_EQ);
  if (answer < 0) throw nb::python_error();
  return answer;
}

nb::object make_data(nb::tuple names, nb::tuple types, nb::handle given) {
  nb::object values = owned(PySequence_Tuple(given.ptr()));
  size_t count = names.size();
  if (types.size() != count || items(values).size() != count) {
    throw nb::value_error("the names, types and values differ in number");
  }
  nb::object data = owned(PyTuple_New(count));
  for (size_t i = 0; i < count; ++i) {
    nb::object datum = model.datum.make(model.datum.type,
                                        {items(names)[i], items(types)[i], items(values)[i]});
    PyObject_GC_UnTrack(datum.ptr());  // What a datum may hold cannot be in a cycle.
    items(data)[i] = datum.release().ptr();
  }
  return data;
}

nb::object values_of(nb::tuple data, nb::tuple names) {
  if (data.size() != names.size()) return nb::none();
  nb::object values = owned(PyTuple_New(data.size()));
  for (size_t i = 0; i < data.size(); ++i) {
    auto [name, type, value] = model.datum.fields(items(data)[i]);
    if (!equal(name, items(names)[i])) return nb::none();
    items(values)[i] = Py_NewRef(value);
  }
  return values;
}

nb::object make_component(nb::str name, nb::str classname, nb::tuple data, nb::tuple links,
                          nb::tuple components, nb::tuple internal) {
  return model.node.make(model.component,
                         {name, classname, data, links, internal, components, nb::tuple()});
}

template <class Same>
bool pairwise(PyObject* a, PyObject* b, Same same) {
  nb::object first = owned(PySequence_Tuple(a)), second = owned(PySequence_Tuple(b));
  if (items(first).size() != items(second).size()) return false;
  for (size_t i = 0; i < items(first).size(); ++i) {
    PyObject *x = items(first)[i], *y = items(second)[i];
    if (x != y && !same(x, y)) return false;
  }
  return true;
}

bool same_arrays(PyObject* a, PyObject* b) {
  nb::object first = owned(PyArray_FROM_OF(a, NPY_ARRAY_C_CONTIGUOUS));
  nb::object second = owned(PyArray_FROM_OF(b, NPY_ARRAY_C_CONTIGUOUS));
  auto* x = reinterpret_cast<PyArrayObject*>(first.ptr());
  auto* y = reinterpret_cast<PyArrayObject*>(second.ptr());
  return PyArray_SAMESHAPE(x, y) && PyArray_EquivTypes(PyArray_DESCR(x), PyArray_DESCR(y)) &&
         !std::memcmp(PyArray_DATA(x), PyArray_DATA(y), PyArray_NBYTES(x));
}

bool same_values(PyObject* a, PyObject* b) {
  if (a == b) return true;
  if (Py_TYPE(a) != Py_TYPE(b)) return false;
  if (PyTuple_Check(a)) return pairwise(a, b, same_values);
  // By their bits, since 0.0 equals -0.0 and NaN equals nothing.
  bool by_bits = PyArray_Check(a) || PyArray_IsScalar(a, Generic) || PyFloat_Check(a) ||
                 PyComplex_Check(a);
  return by_bits ? same_arrays(a, b) : equal(a, b);
}

bool same_data(PyObject* a, PyObject* b) {
  auto x = model.datum.fields(a), y = model.datum.fields(b);
  return equal(x[0], y[0]) && equal(x[1], y[1]) && same_values(x[2], y[2]);
}

bool same_nodes(PyObject* a, PyObject* b) {
  if (a == b) return true;
  auto x = model.node.fields(a), y = model.node.fields(b);
  return PyObject_TypeCheck(a, model.component) == PyObject_TypeCheck(b, model.component) &&
         equal(x[kName], y[kName]) && equal(x[kClassname], y[kClassname]) &&
         pairwise(x[kData], y[kData], same_data) && pairwise(x[kLinks], y[kLinks], equal) &&
         pairwise(x[kInternal], y[kInternal], same_data) &&
         pairwise(x[kComponents], y[kComponents], same_nodes) &&
         pairwise(x[kChildren], y[kChildren], same_nodes);
}

void raise_format_error(const std::exception_ptr& thrown, void* format_error) {
  try {
    std::rethrow_exception(thrown);
  } catch (const Malformed& fault) {
    PyErr_SetString(static_cast<PyObject*>(format_error), fault.cause.c_str());
  }
}

}  // namespace
}  // namespace simsnap

NB_MODULE(_native, module) {
  using namespace simsnap;
  using namespace nb::literals;
  if (_import_array() < 0) throw nb::python_error();
  nb::object tree = nb::module_::import_("simsnap.model.tree");
  nb::object limits = nb::module_::import_("simsnap.formats.limits");
  model = {
      slotted<3>(tree.attr("Datum"), {"name", "type", "value"}),
      slotted<3>(tree.attr("Link"), {"name", "type", "value"}),
      slotted<7>(tree.attr("Node"),
                 {"name", "classname", "data", "links", "internal", "components", "children"}),
      kept_type(tree.attr("Component")),
      kept_type(nb::module_::import_("simsnap.model.assets").attr("Asset")),
      nb::cast<size_t>(limits.attr("TREE_DEPTH")),
      nb::cast<size_t>(limits.attr("TUPLE_DEPTH")),
      nb::cast<size_t>(limits.attr("SMALLEST_BLOCK")),
  };
  nb::object format_error = nb::module_::import_("simsnap.model.errors").attr("FormatError");
  nb::register_exception_translator(raise_format_error, format_error.release().ptr());
  module.def("encode_tree", encode_tree);
  module.def("decode_tree", decode_tree);
  module.def("make_data", make_data);
  module.def("values_of", values_of);
  module.def("make_component", make_component, "name"_a, "classname"_a, "data"_a = nb::tuple(),
             "links"_a = nb::tuple(), "components"_a = nb::tuple(), "internal"_a = nb::tuple());
  module.def("same_tree", [](nb::handle a, nb::handle b) { return same_nodes(a.ptr(), b.ptr()); });
}
