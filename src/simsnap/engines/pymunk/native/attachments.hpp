// How a Python body lists its shapes or its constraints.
#pragma once

#include <algorithm>

#include "wrappers.hpp"

namespace munk {

// Pymunk 7 has a dict of shapes, and one of weak references to constraints. Pymunk 6 has a set of
// weak references for each. Reading runs no Python code.
class Attachments {
 public:
  static Attachments shapes_of(nb::handle body) {
    if (layout.chipmunk) return behind(attributes::shapes, body);
    return {attributes::shapes, attributes::shapes.of(body)};
  }
  static Attachments constraints_of(nb::handle body) {
    return behind(attributes::constraints, body);
  }

  void append_to(Vector<nb::object>& out) const {
    each([&](PyObject* entry) { out.push_back(nb::borrow(entry)); });
  }

  // A set's order depends on addresses, so its shapes come in the order of their numbers.
  void each_shape(auto visit) const {
    if (!layout.chipmunk) return each(visit);
    std::vector<nb::object> shapes;
    each([&](PyObject* entry) {
      if (nb::object shape = target(entry); !shape.is_none()) shapes.push_back(shape);
    });
    std::ranges::sort(shapes, {}, [](const nb::object& object) {
      const Shape* shape = shape_in(object);
      return std::pair(!shape->space, shape->space ? shape->id : uintptr_t(shape->handle));
    });
    for (const nb::object& shape : shapes) visit(shape);
  }

  void assign(std::span<const nb::object> entries) const {
    size_t count = 0;
    bool same = true;
    each([&](PyObject* entry) {
      same = same && count < entries.size() && entry == entries[count++].ptr();
    });
    if (same && count == entries.size()) return;
    nb::object displaced = entries_.attr("copy")();
    entries_.attr("clear")();
    for (const nb::object& entry : entries) {
      if (target(entry).is_none()) continue;
      if (layout.chipmunk) {
        entries_.attr("add")(entry);
      } else {
        nb::borrow<nb::dict>(entries_)[entry] = nb::none();
      }
    }
  }

  void discard(nb::handle shape) const {
    if (layout.chipmunk) {
      entries_.attr("discard")(nb::weakref(shape));
    } else {
      entries_.attr("pop")(shape, nb::none());
    }
  }

 private:
  Attachments(const Attribute& attribute, nb::object entries) : entries_(std::move(entries)) {
    PyObject* found = entries_.ptr();
    bool fits = layout.chipmunk ? PySet_CheckExact(found) : PyDict_Check(found);
    if (!fits) attribute.refuse_overwritten();
  }

  // The entries of one of the `weakref` module's containers.
  static Attachments behind(const Attribute& attribute, nb::handle body) {
    nb::object container = attribute.of(body);
    if (!Py_TYPE(container.ptr())->tp_dictoffset) attribute.refuse_overwritten();
    return {attribute, attributes::data.of(container)};
  }

  void each(auto visit) const {
    if (layout.chipmunk) {
      if (PySet_GET_SIZE(entries_.ptr()) == 0) return;
      simsnap::NoCollection no_collection;  // The iterator is a new object.
      for (nb::handle entry : entries_) visit(entry.ptr());
    } else {
      PyObject* key;
      for (Py_ssize_t at = 0; PyDict_Next(entries_.ptr(), &at, &key, nullptr);) visit(key);
    }
  }

  nb::object entries_;
};

}  // namespace munk
