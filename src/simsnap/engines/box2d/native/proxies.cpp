#include "proxies.hpp"

#include <algorithm>
#include <cstring>
#include <deque>
#include <span>
#include <unordered_map>
#include <utility>

namespace nb = nanobind;

namespace simsnap::box2d {
namespace {

// No function of the engine takes a pointer of this type.
SwigType retired_type = {"_p_retired", "retired Box2D object *", nullptr, nullptr, nullptr, 0};

// SWIG counts a reference to its runtime's capsule for each pointer that owns its object.
PyObject* swig_runtime;

// Never destroyed, like the other tables here: proxies may go while the interpreter shuts down.
std::deque<ProxyClass>& classes() {
  static auto* all = new std::deque<ProxyClass>;
  return *all;
}

// Null if the class is of another runtime.
SwigType* find_type(PyObject* runtime, PyObject* python_class) {
  void* modules = PyCapsule_GetPointer(runtime, PyCapsule_GetName(runtime));
  if (!modules) throw nb::python_error();
  auto* module = static_cast<SwigModule*>(modules);
  do {
    for (SwigType* type : std::span(module->types, module->type_count)) {
      if (type->proxies && type->proxies->python_class == python_class) return type;
    }
    module = module->next;
  } while (module != modules);
  return nullptr;
}

nb::object allocate_proxy(const ProxyClass& cls) {
  PyObject* proxy = cls.live->tp_new(cls.live, nb::tuple().ptr(), nullptr);
  if (!proxy) throw nb::python_error();
  return nb::steal(proxy);
}

// Stands in for `object.__new__` in SWIG's table. `index` is that of the class in `classes`.
PyObject* new_watched_proxy(PyObject* index, PyObject*) try {
  const ProxyClass& cls = classes()[PyLong_AsSize_t(index)];
  nb::object proxy = allocate_proxy(cls);
  watch(proxy, cls);
  return proxy.release().ptr();
} catch (...) {
  return raise_in_python();
}

PyMethodDef new_watched_proxy_method = {"new_proxy", new_watched_proxy, METH_VARARGS, nullptr};

}  // namespace

void Watchlist::add(Watched watched) {
  // Most proxies are temporaries, gone before the next is made.
  while (!items_.empty() && !items_.back().proxy()) items_.pop_back();
  if (items_.size() >= sweep_at_) {
    std::erase_if(items_, [](const Watched& each) { return !each.proxy(); });
    sweep_at_ = 2 * items_.size() + 32;
  }
  items_.push_back(std::move(watched));
}

std::vector<Watched> Watchlist::take() {
  sweep_at_ = 0;
  return std::exchange(items_, {});
}

Watchlist& new_proxies() {
  static auto* list = new Watchlist;
  return *list;
}

void watch_class(nb::list runtimes, nb::handle live, nb::handle retired, size_t plain_size) {
  if (find_class(live)) return;
  SwigType* type = nullptr;
  for (nb::handle runtime : runtimes) {
    type = find_type(runtime.ptr(), live.ptr());
    if (!type) continue;
    swig_runtime = runtime.inc_ref().ptr();
    break;
  }
  if (!type) throw Unconfirmed("it was wrapped in an unknown way");
  PyObject* hook = PyCFunction_New(&new_watched_proxy_method, nb::int_(classes().size()).ptr());
  if (!hook) throw nb::python_error();
  auto keep = [](nb::handle cls) { return reinterpret_cast<PyTypeObject*>(cls.inc_ref().ptr()); };
  classes().push_back({keep(live), keep(retired), type, plain_size});
  Py_XDECREF(std::exchange(type->proxies->new_proxy, hook));
}

const ProxyClass* find_class(nb::handle live) {
  for (const ProxyClass& cls : classes()) {
    if (reinterpret_cast<PyObject*>(cls.live) == live.ptr()) return &cls;
  }
  return nullptr;
}

nb::list existing_proxies() {
  NoCollection paused;
  std::unordered_map<PyTypeObject*, bool> is_proxy;
  nb::list found;
  for (nb::handle each : nb::borrow<nb::list>(nb::module_::import_("gc").attr("get_objects")())) {
    auto [known, is_new] = is_proxy.try_emplace(Py_TYPE(each.ptr()));
    if (is_new) {
      known->second = std::ranges::any_of(
          classes(), [&](auto& cls) { return PyObject_TypeCheck(each.ptr(), cls.live); });
    }
    if (known->second) found.append(each);
  }
  return found;
}

void watch(nb::handle proxy, const ProxyClass& cls) {
  nb::weakref weak_proxy(proxy);
  new_proxies().add({std::move(weak_proxy), &cls});
}

SwigPointer& pointer_of(nb::handle proxy) {
  SwigPointer* pointer = find_pointer(proxy.ptr());
  if (!pointer) {
    throw Unsupported(std::string("this ") + Py_TYPE(proxy.ptr())->tp_name +
                      " has no Box2D object behind it; call its Box2D base class's __init__");
  }
  return *pointer;
}

nb::object make_proxy(const ProxyClass& cls, void* address) {
  nb::object proxy = allocate_proxy(cls);
  // Allocated by the type's own size, and zeroed, since later versions of SWIG add fields.
  nb::object holder = nb::steal(PyType_GenericAlloc(swig_pointer_type, 0));
  if (!holder) throw nb::python_error();
  auto* pointer = reinterpret_cast<SwigPointer*>(holder.ptr());
  // A retired proxy still hashes and compares by address, so it gets one that no other has.
  pointer->address = address ? address : pointer;
  pointer->type = cls.type;
  nb::setattr(proxy, this_name, holder);
  if (address) {
    watch(proxy, cls);
  } else {
    set_retired(proxy.ptr(), cls, true);
  }
  return proxy;
}

bool is_retired(const SwigPointer& pointer) { return pointer.type == &retired_type; }

void set_retired(PyObject* proxy, const ProxyClass& cls, bool retired) {
  // The pointer's type makes the proxy safe; its class only makes the error readable.
  if (SwigPointer* pointer = find_pointer(proxy))
    pointer->type = retired ? &retired_type : cls.type;
  if (Py_TYPE(proxy) != (retired ? cls.live : cls.retired)) return;
  auto* next = reinterpret_cast<PyObject*>(retired ? cls.retired : cls.live);
  // Past the retired class's own `__class__`, which ignores assignments.
  static PyObject* slot =
      nb::object(nb::handle(&PyBaseObject_Type).attr("__dict__")["__class__"]).release().ptr();
  if (Py_TYPE(slot)->tp_descr_set(slot, proxy, next) != 0) PyErr_Clear();
}

void cut_loose(PyObject* proxy, const ProxyClass& cls) {
  SwigPointer* pointer = find_pointer(proxy);
  if (!pointer || pointer->owns || is_retired(*pointer)) return;
  void* copy = cls.plain_size ? ::operator new(cls.plain_size, std::nothrow) : nullptr;
  if (!copy) return set_retired(proxy, cls, true);
  pointer->address = std::memcpy(copy, pointer->address, cls.plain_size);
  pointer->owns = 1;
  Py_INCREF(swig_runtime);
}

}  // namespace simsnap::box2d
