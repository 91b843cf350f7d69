// The shallow state of every object that a simulation reaches, with a reference to each.
#pragma once

#include <set>
#include <span>

#include "arrays.hpp"
#include "recycling.hpp"
#include "rule.hpp"

namespace simsnap {

// As in object_graph.py: smaller integers are never taken for an address, or for an id().
constexpr long kLowestAddress = 1 << 16;
constexpr long long kLowestId = 1ll << 32;

// A run of `Capture::references` or `Capture::bytes`.
struct Run {
  size_t begin = 0, end = 0;
};

struct Entry {
  PyObject* object;  // kept alive by the references of whoever holds it
  RulePtr rule;
  Run items;       // key and value in turn if `keyed`
  Run attributes;  // name and value in turn
  Run bytes;
  bool keyed = false;
  PyObject* state = nullptr;       // an adapter's; kept alive by `references`
  PyObject* hook_state = nullptr;  // likewise
  PyObject* dict = nullptr;        // its __dict__; likewise
  size_t array = 0;                // index into `Capture::arrays`
};

struct SharedMembers;

// A world whose members have their entries in `members`, not in the capture.
struct Sharing {
  PyObject* world;
  SharedMembers* members;  // kept alive by `references`
  // Those that differed at the save, in order. They have entries of their own.
  std::vector<size_t> changed;
};

struct Capture {
  Capture() : older(std::exchange(newest, this)), arrays(own_arrays), bytes(own_bytes) {
    if (older) older->newer = this;
  }
  // One without entries yet, which borrows its references, arrays and bytes. See `expanded`.
  Capture(Capture& source, PyObject* its_object);
  Capture(const Capture&) = delete;
  ~Capture() {
    (newer ? newer->older : newest) = older;
    if (older) older->newer = newer;
    clear();
  }

  // Walks breadth first from `root`, entering neither `skipped` nor instances of `classes`.
  void save(nb::handle root, nb::tuple skipped, nb::tuple classes);
  // Changes nothing; raises if an adapter knows that `restore` would fail.
  void ready();
  void restore();
  void clear();
  // Has a restore keep whatever then stands at this attribute, key or index of `parent`.
  void exclude(nb::handle parent, bool is_attribute, nb::handle key);
  // Forgets an entry that has no members.
  void drop(nb::handle object);

  std::span<PyObject* const> slice(Run run) const {
    return {references.data() + run.begin, run.end - run.begin};
  }
  std::span<const char> bytes_of(const Entry& entry) const {
    return {bytes.data() + entry.bytes.begin, entry.bytes.end - entry.bytes.begin};
  }

  // All captures form a list, so that their references can be told from the program's.
  static inline Capture* newest = nullptr;
  Capture *older, *newer = nullptr;

  Vector<Entry> entries;
  Vector<PyObject*> references;
  std::vector<SavedArray> own_arrays, &arrays;
  std::vector<char> own_bytes, &bytes;
  std::vector<Sharing> shared;
  PyObject* lender = nullptr;  // If there is one, `references` are not counted.
  std::set<size_t> excluded;  // indices into `references`
  // What the simulation's code uses without holding it: name and object in turn.
  Run implied;
  uint64_t float_mode = 0;
  bool has_engine = false;
  bool fallible = false;
  // There are unknown objects, or pointers that no engine has vouched for yet.
  bool doubtful = false;
  // The entry being worked on, for the path in an error.
  size_t current = 0;
};

// Write to one object as a restore would. Slots come first, in the order of its rule.
void assign_attributes(nb::handle object, nb::tuple names_and_values);
void assign_items(nb::handle object, nb::tuple items, nb::bytes set_layout);

// `imply(users, adapted)` gives, by name, what else to capture for the objects whose code uses
// globals. Those are the ones whose rule says so, and the ones that an adapter's `save` notes.
void set_implier(nb::object imply);
void note_user(nb::handle object);

// Spares later saves the question whether an engine owns this address.
void vouch_for(uintptr_t address);
// For when an engine has used addresses again.
void forget_vouched();

// The bytes of an object with the buffer protocol, for as long as this lives.
class BufferView {
 public:
  explicit BufferView(PyObject* object) { check(PyObject_GetBuffer(object, &view_, PyBUF_SIMPLE)); }
  ~BufferView() { PyBuffer_Release(&view_); }
  char* data() const { return static_cast<char*>(view_.buf); }
  size_t size() const { return view_.len; }

 private:
  Py_buffer view_;
};

// Asking for `__dict__` would make one for each of thousands of handles that have none.
inline bool has_attributes(PyObject* object) {
  PyObject** dict = _PyObject_GetDictPtr(object);
  return !dict || *dict;
}

inline void set_dict(PyObject* object, PyObject* dict) {
#if PY_VERSION_HEX >= 0x030D0000
  // On 3.13 the generic function forgets the values that an object keeps inside itself.
  if (PyType_HasFeature(Py_TYPE(object), Py_TPFLAGS_MANAGED_DICT)) {
    return check(PyObject_GenericSetAttr(object, nb::str("__dict__").ptr(), dict));
  }
#endif
  check(PyObject_GenericSetDict(object, dict, nullptr));
}

inline PyObject*& slot_of(PyObject* object, const Slot& slot) {
  return *reinterpret_cast<PyObject**>(reinterpret_cast<char*>(object) + slot.offset);
}

}  // namespace simsnap
