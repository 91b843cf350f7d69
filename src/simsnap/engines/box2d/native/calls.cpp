#include "calls.hpp"

#include <algorithm>
#include <array>

#include "world.hpp"

namespace nb = nanobind;

namespace simsnap::box2d {
namespace {

// The binding's own functions are wrapped, not the engine's, since a library that Debian's Python
// built calls the engine's directly.
struct Method {
  PyMethodDef* definition;
  PyCFunction original;
  bool is_step;
};

std::array<Method, 20> methods;
size_t method_count = 0;

// The first argument of each call under way. Never destroyed, as a daemon thread may be in one.
std::vector<PyObject*>& subjects = *new std::vector<PyObject*>;

World* world_of(PyObject* subject) {
  SwigPointer* pointer = subject ? find_pointer(subject) : nullptr;
  return pointer ? World::containing(pointer->address) : nullptr;
}

template <class... Keywords>
PyObject* call(const Method& method, PyObject* module, PyObject* arguments, Keywords... keywords) {
  PyObject* subject = arguments;
  if (!(method.definition->ml_flags & METH_O)) {
    subject = PyTuple_GET_SIZE(arguments) ? PyTuple_GET_ITEM(arguments, 0) : nullptr;
  }
  subjects.push_back(subject);
  auto* original = reinterpret_cast<PyObject* (*)(PyObject*, PyObject*, Keywords...)>(
      reinterpret_cast<void*>(method.original));
  PyObject* result = original(module, arguments, keywords...);
  // A callback lets other threads run, so calls may end in any order.
  *std::find(subjects.rbegin(), subjects.rend(), subject) = subjects.back();
  subjects.pop_back();
  if (!result && method.is_step) {
    nb::error_scope raised;
    if (World* world = world_of(subject)) world->note_failed_step();
  }
  return result;
}

template <class... Keywords, size_t... indices>
PyCFunction wrapper_at(size_t index, std::index_sequence<indices...>) {
  using Function = PyObject* (*)(PyObject*, PyObject*, Keywords...);
  Function wrappers[] = {[](PyObject* module, PyObject* arguments, Keywords... keywords) {
    return call(methods[indices], module, arguments, keywords...);
  }...};
  return reinterpret_cast<PyCFunction>(reinterpret_cast<void*>(wrappers[index]));
}

}  // namespace

void watch_call(nb::handle function, bool is_step) {
  if (!PyCFunction_Check(function.ptr())) return;  // Python code that calls the module's function.
  PyMethodDef* definition = reinterpret_cast<PyCFunctionObject*>(function.ptr())->m_ml;
  if (std::ranges::count(methods, definition, &Method::definition)) return;
  if (!(definition->ml_flags & (METH_O | METH_VARARGS))) {
    throw Unconfirmed("it is called in an unknown way");
  }
  methods.at(method_count) = {definition, definition->ml_meth, is_step};
  constexpr auto all = std::make_index_sequence<std::size(methods)>();
  definition->ml_meth = definition->ml_flags & METH_KEYWORDS
                            ? wrapper_at<PyObject*>(method_count++, all)
                            : wrapper_at<>(method_count++, all);
}

bool is_in_a_call(const World& world) {
  return std::ranges::any_of(subjects, [&](PyObject* each) { return world_of(each) == &world; });
}

void before_first_call(nb::handle function, nb::handle notify) {
  static Method watched;
  static PyObject* listener;
  if (listener || !PyCFunction_Check(function.ptr())) return;
  PyMethodDef* definition = reinterpret_cast<PyCFunctionObject*>(function.ptr())->m_ml;
  if (definition->ml_flags != METH_VARARGS) throw Unconfirmed("it is called in an unknown way");
  watched = {definition, definition->ml_meth, false};
  listener = notify.inc_ref().ptr();
  definition->ml_meth = [](PyObject* module, PyObject* arguments) {
    watched.definition->ml_meth = watched.original;
    nb::object notified = nb::steal(PyObject_CallNoArgs(listener));
    return notified ? watched.original(module, arguments) : nullptr;
  };
}

// An exception in the solver, from `PostSolve` or an assertion, skips one of the engine's frees.
// The next is then out of order and throws in a destructor, which would abort the process.
void unwind_stack_allocator() {
  static void (*original)(StackAllocator*, void*);
  if (original) return;
  auto free_down_to = [](StackAllocator* stack, void* data) {
    while (stack->entry_count > 1 && stack->entries[stack->entry_count - 1].data != data) {
      original(stack, stack->entries[stack->entry_count - 1].data);
    }
    original(stack, data);
  };
  original = engine.library->redirect("_ZN16b2StackAllocator4FreeEPv", +free_down_to);
}

}  // namespace simsnap::box2d
