// Keeps track of the Python proxies that point into worlds.
//
// The binding lets a proxy outlive what it points to, and crashes when it is used. A restore
// takes parts away behind the user's back, so their proxies are retired: they raise an error
// until a restore brings the part back.
#pragma once

#include <nanobind/nanobind.h>

#include <vector>

#include "census.hpp"
#include "objects.hpp"
#include "swig.hpp"

namespace simsnap::box2d {

struct ProxyClass {
  PyTypeObject *live, *retired;
  SwigType* type;
  // The size of the C++ object if it is plain data, else zero.
  size_t plain_size;
};

struct Watched {
  nanobind::object weak_proxy;
  const ProxyClass* cls;
  // Of the part that it points into; zero for the world itself.
  Serial serial = 0;

  // Borrowed. Null once it is gone.
  PyObject* proxy() const {
    nanobind::object found = referent(weak_proxy);
    return found.is_none() ? nullptr : found.ptr();
  }
};

// Forgets dead proxies often enough to stay proportional to the live ones.
class Watchlist {
 public:
  void add(Watched watched);
  std::vector<Watched> take();
  bool empty() const { return items_.empty(); }

  // Calls `visit(watched, proxy)` on each that lives.
  template <class Visit>
  void each(Visit visit) const {
    for (const Watched& watched : items_) {
      if (PyObject* proxy = watched.proxy()) visit(watched, proxy);
    }
  }

 private:
  std::vector<Watched> items_;
  size_t sweep_at_ = 0;
};

// The proxies that no world has been given yet.
Watchlist& new_proxies();

// From now on, each proxy of `live` that the engine hands out joins `new_proxies`.
void watch_class(nanobind::list runtimes, nanobind::handle live, nanobind::handle retired,
                 size_t plain_size);
// Null if the class is not watched.
const ProxyClass* find_class(nanobind::handle live);
// Every object of a watched class or a subclass. No other thread runs meanwhile: one that is
// building a tuple would fail while the collector's list refers to it.
nanobind::list existing_proxies();
void watch(nanobind::handle proxy, const ProxyClass& cls);

// Refuses a proxy whose `__init__` has not run.
SwigPointer& pointer_of(nanobind::handle proxy);
// A proxy that does not own `address`; a retired one if that is null.
nanobind::object make_proxy(const ProxyClass& cls, void* address);

bool is_retired(const SwigPointer& pointer);
void set_retired(PyObject* proxy, const ProxyClass& cls, bool retired);
// For a proxy into a world that is about to go: a view gets a copy of its own, a part is retired.
void cut_loose(PyObject* proxy, const ProxyClass& cls);

}  // namespace simsnap::box2d
