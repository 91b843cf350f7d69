// How a Python body lists its shapes or its constraints.
#pragma once

#include <algorithm>

#include "wrappers.hpp"

namespace munk {

// Pymunk 7 has a dict of shapes, and one of weak references to constraints. Pymunk 6 has a set of
// weak references for each. Reading runs no Python code.
class Attachments {
 public:
  static Attachments shapes_of(const Attributes& body) {
    if (layout.chipmunk) return behind(attributes::shapes, body);
    return {attributes::shapes, attributes::shapes.of(body), {}};
  }
  static Attachments constraints_of(const Attributes& body) {
    return behind(attributes::constraints, body);
  }

  void each(auto visit) const {
    if (!layout.chipmunk)
      return each_item(entries_.ptr(), [&](PyObject* key, auto) { visit(key); });
    if (PySet_GET_SIZE(entries_.ptr()) == 0) return;
    simsnap::NoCollection no_collection;  // The iterator is a new object.
    for (nb::handle entry : entries_) visit(entry.ptr());
  }

  // What stands for the part in this list. A weak reference takes itself out when the part dies.
  nb::object entry_for(nb::handle part) const {
    if (!container_) return nb::borrow(part);
    return nb::weakref(part, attributes::remove.of(container_));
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

  void discard(nb::handle part) const {
    if (layout.chipmunk) {
      entries_.attr("discard")(entry_for(part));
    } else {
      entries_.attr("pop")(entry_for(part), nb::none());
    }
  }

 private:
  Attachments(const Attribute& attribute, nb::object entries, nb::object container)
      : entries_(std::move(entries)), container_(std::move(container)) {
    PyObject* found = entries_.ptr();
    bool fits = layout.chipmunk ? PySet_CheckExact(found) : PyDict_Check(found);
    if (!fits) attribute.refuse_overwritten();
  }

  // The entries of one of the `weakref` module's containers.
  static Attachments behind(const Attribute& attribute, const Attributes& body) {
    nb::object container = attribute.of(body);
    if (!Py_TYPE(container.ptr())->tp_dictoffset) attribute.refuse_overwritten();
    return {attribute, attributes::data.of(container), container};
  }

  nb::object entries_, container_;
};

}  // namespace munk
