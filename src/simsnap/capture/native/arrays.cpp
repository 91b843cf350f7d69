#include "arrays.hpp"

#define NPY_NO_DEPRECATED_API NPY_1_7_API_VERSION
#define NPY_TARGET_VERSION NPY_1_23_API_VERSION
#include <numpy/arrayobject.h>
#include <numpy/arrayscalars.h>

#include <algorithm>
#include <cstring>
#include <unordered_map>

namespace simsnap {
namespace {

// From this size on, contents share their unchanged pages with the array's previous copy.
constexpr size_t kSharedFrom = 4096;

PyArrayObject* as_array(PyObject* object) { return reinterpret_cast<PyArrayObject*>(object); }

std::shared_ptr<const Image> share(const void* array, const void* contents, size_t size) {
  static auto& latest = *new std::unordered_map<const void*, std::weak_ptr<const Image>>;
  static size_t sweep_at = 64;
  if (latest.size() >= sweep_at) {
    std::erase_if(latest, [](const auto& each) { return each.second.expired(); });
    sweep_at = 2 * latest.size() + 64;
  }
  std::weak_ptr<const Image>& previous = latest[array];
  auto image = Image::copy(contents, size, previous.lock().get());
  previous = image;
  return image;
}

// Calls `visit(address, size)` on each run of adjacent elements, in C order.
template <class Visit>
void each_run(PyArrayObject* array, char* at, int axis, Visit& visit) {
  npy_intp item = PyArray_ITEMSIZE(array), length = PyArray_DIM(array, axis);
  npy_intp stride = PyArray_STRIDE(array, axis);
  bool last = axis + 1 == PyArray_NDIM(array);
  if (last && stride == item) return visit(at, length * item);
  for (npy_intp i = 0; i < length; ++i, at += stride) {
    if (last) {
      visit(at, item);
    } else {
      each_run(array, at, axis + 1, visit);
    }
  }
}

template <class Visit>
void each_run(PyArrayObject* array, Visit visit) {
  if (PyArray_IS_C_CONTIGUOUS(array)) return visit(PyArray_BYTES(array), PyArray_NBYTES(array));
  each_run(array, PyArray_BYTES(array), 0, visit);
}

size_t size_of(PyArrayObject* array) {
  size_t size = PyArray_ITEMSIZE(array);
  for (int axis = 0; axis < PyArray_NDIM(array); ++axis) size *= PyArray_DIM(array, axis);
  return size;
}

// A read-only view still changes with its base. Foreign read-only memory may really be so.
bool can_write(PyArrayObject* array) {
  while (!PyArray_ISWRITEABLE(array) && !PyArray_CHKFLAGS(array, NPY_ARRAY_OWNDATA)) {
    PyObject* base = PyArray_BASE(array);
    if (!base || !PyArray_Check(base)) return false;
    array = as_array(base);
  }
  return true;
}

// The shape and then the strides, copied out since `bytes` is not aligned.
struct Layout {
  Layout(std::span<const char> bytes, int dimensions) : strides(shape + dimensions) {
    std::memcpy(shape, bytes.data(), 2 * dimensions * sizeof(npy_intp));
  }
  npy_intp shape[2 * NPY_MAXDIMS];
  const npy_intp* strides;
};

// A row of a structured array has one too.
PyObject* base_of(PyObject* object) {
  if (PyArray_IsScalar(object, Void)) return reinterpret_cast<PyVoidScalarObject*>(object)->base;
  return PyArray_Check(object) ? PyArray_BASE(as_array(object)) : nullptr;
}

// The gate for `reshape`: the shape and the strides are one block that lies outside the object.
bool can_trade_shape(PyArrayObject* array) {
  auto* shape = reinterpret_cast<const char*>(PyArray_DIMS(array));
  auto* start = reinterpret_cast<const char*>(array);
  return (shape < start || shape >= start + PyArray_Type.tp_basicsize) &&
         PyArray_STRIDES(array) == PyArray_DIMS(array) + PyArray_NDIM(array);
}

PyArray_Descr* new_reference(const nb::object& dtype) {
  return reinterpret_cast<PyArray_Descr*>(Py_NewRef(dtype.ptr()));
}

}  // namespace

void import_numpy() { check(_import_array()); }

bool holds_objects(PyObject* array) { return PyDataType_REFCHK(PyArray_DESCR(as_array(array))); }

bool is_array(PyObject* object) { return PyArray_Check(object); }

bool is_exact_array(PyObject* object) { return PyArray_CheckExact(object); }

bool owns_memory(PyObject* object) {
  return is_array(object) && PyArray_CHKFLAGS(as_array(object), NPY_ARRAY_OWNDATA);
}

const char* memory_of(PyObject* array) { return PyArray_BYTES(as_array(array)); }

nb::object memory_like(PyObject* array) {
  npy_intp size = size_of(as_array(array));
  return checked(PyArray_SimpleNew(1, &size, NPY_UINT8));
}

PyObject* memory_owner(PyObject* object) {
  PyObject* base = base_of(object);
  return base && (is_array(base) || PyArray_IsScalar(base, Void)) ? base : nullptr;
}

std::vector<PyObject*> array_referents(PyObject* object) {
  if (PyObject* base = base_of(object)) return {base};
  PyArrayObject* array = as_array(object);
  if (!is_array(object) || PyArray_TYPE(array) != NPY_OBJECT) return {};
  auto** items = static_cast<PyObject**>(PyArray_DATA(array));
  std::vector<PyObject*> objects(items, items + size_of(array) / sizeof(PyObject*));
  objects.erase(std::remove(objects.begin(), objects.end(), nullptr), objects.end());
  return objects;
}

SavedArray::SavedArray(PyObject* object, std::vector<char>& bytes) {
  PyArrayObject* array = as_array(object);
  dtype_ = nb::borrow(reinterpret_cast<PyObject*>(PyArray_DESCR(array)));
  address_ = PyArray_BYTES(array);
  size_ = size_of(array);
  dimensions_ = PyArray_NDIM(array);
  writeable_ = PyArray_ISWRITEABLE(array);
  for (const npy_intp* part : {PyArray_DIMS(array), PyArray_STRIDES(array)}) {
    bytes.insert(bytes.end(), reinterpret_cast<const char*>(part),
                 reinterpret_cast<const char*>(part + dimensions_));
  }
  auto append_to = [&](std::vector<char>& out) {
    each_run(array, [&](const char* run, size_t size) { out.insert(out.end(), run, run + size); });
  };
  if (size_ < kSharedFrom) {
    append_to(bytes);
  } else if (PyArray_IS_C_CONTIGUOUS(array)) {
    image_ = share(array, address_, size_);
  } else {
    std::vector<char> gathered;
    gathered.reserve(size_);
    append_to(gathered);
    image_ = share(array, gathered.data(), size_);
  }
}

void SavedArray::ready(PyObject* object, std::span<const char> bytes) const {
  PyArrayObject* array = as_array(object);
  bool same_memory = size_of(array) == size_ && PyArray_BYTES(array) == address_;
  if (holds_objects(object) || !(same_memory || PyArray_CHKFLAGS(array, NPY_ARRAY_OWNDATA))) {
    throw nb::value_error("the array was pointed at other memory after the save");
  }
  if (!has_shape(object, bytes) && !can_trade_shape(array)) {
    throw nb::value_error("its shape or dtype has changed, and this NumPy cannot be given it back");
  }
}

bool SavedArray::has_shape(PyObject* object, std::span<const char> bytes) const {
  PyArrayObject* array = as_array(object);
  return PyArray_NDIM(array) == dimensions_ &&
         dtype_.is(reinterpret_cast<PyObject*>(PyArray_DESCR(array))) &&
         (!dimensions_ ||
          !std::memcmp(bytes.data(), PyArray_DIMS(array), dimensions_ * sizeof(npy_intp)));
}

void SavedArray::restore(PyObject* object, std::span<const char> bytes) const {
  PyArrayObject* array = as_array(object);
  if (!has_shape(object, bytes)) {
    Layout saved(bytes, dimensions_);
    reshape(object, saved.shape, saved.strides);
  }
  if (can_write(array)) copy_into(object, 0, bytes);
  if (writeable_) {
    PyArray_ENABLEFLAGS(array, NPY_ARRAY_WRITEABLE);
  } else {
    PyArray_CLEARFLAGS(array, NPY_ARRAY_WRITEABLE);
  }
}

// The array was resized, or its shape or dtype assigned to. It trades its description for that of
// a new array over the same memory. NumPy's own setters are deprecated, and `__setstate__` moves
// the memory from under the array's views.
void SavedArray::reshape(PyObject* object, const npy_intp* shape, const npy_intp* strides) const {
  PyArrayObject* array = as_array(object);
  if (size_of(array) != size_) {
    npy_intp item = std::max<npy_intp>(PyArray_ITEMSIZE(array), 1);
    npy_intp length = (size_ + item - 1) / item;
    PyArray_Dims flat = {&length, 1};
    checked(PyArray_Resize(array, &flat, 0, NPY_CORDER));
  }
  nb::object model = checked(PyArray_NewFromDescr(&PyArray_Type, new_reference(dtype_), dimensions_,
                                                  shape, strides, PyArray_DATA(array), 0, nullptr));
  auto* to = reinterpret_cast<PyArrayObject_fields*>(object);
  auto* from = reinterpret_cast<PyArrayObject_fields*>(model.ptr());
  std::swap(to->nd, from->nd);
  std::swap(to->dimensions, from->dimensions);
  std::swap(to->strides, from->strides);
  std::swap(to->descr, from->descr);
  PyArray_UpdateFlags(array, NPY_ARRAY_UPDATE_ALL);
}

void SavedArray::copy_into(PyObject* array, size_t offset, std::span<const char> bytes) const {
  if (!PyArray_Check(array) || holds_objects(array) || offset > size_ ||
      size_of(as_array(array)) > size_ - offset) {
    throw nb::value_error("the saved contents cannot fill this array");
  }
  const char* small = bytes.data() + 2 * dimensions_ * sizeof(npy_intp);
  each_run(as_array(array), [&](char* run, size_t size) {
    if (image_) {
      image_->read(offset, size, run);
    } else if (std::memcmp(run, small + offset, size)) {
      // Compared first: a write to an engine's tracked memory would mark its page as changed.
      std::memcpy(run, small + offset, size);
    }
    offset += size;
  });
}

nb::object SavedArray::laid_out(char* data, std::span<const char> bytes) const {
  Layout saved(bytes, dimensions_);
  nb::object made = checked(PyArray_NewFromDescr(&PyArray_Type, new_reference(dtype_), dimensions_,
                                                 saved.shape, saved.strides, data,
                                                 data ? NPY_ARRAY_WRITEABLE : 0, nullptr));
  if (!writeable_) PyArray_CLEARFLAGS(as_array(made.ptr()), NPY_ARRAY_WRITEABLE);
  return made;
}

nb::object SavedArray::copy(PyObject* partner, std::span<const char> bytes) const {
  Layout saved(bytes, dimensions_);
  bool fits = partner && owns_memory(partner) && has_shape(partner, bytes) &&
              bool(PyArray_ISWRITEABLE(as_array(partner))) == writeable_ &&
              std::equal(saved.strides, saved.strides + dimensions_, PyArray_STRIDES(as_array(partner)));
  nb::object twin = fits ? nb::borrow(partner) : laid_out(nullptr, bytes);
  copy_into(twin.ptr(), 0, bytes);
  return twin;
}

nb::object SavedArray::view(PyObject* memory, const char* start, std::span<const char> bytes) const {
  Layout saved(bytes, dimensions_);
  npy_intp offset = address_ - start, size = size_of(as_array(memory));
  npy_intp low = offset, high = offset + PyDataType_ELSIZE(reinterpret_cast<PyArray_Descr*>(dtype_.ptr()));
  for (int axis = 0; axis < dimensions_; ++axis) {
    (saved.strides[axis] < 0 ? low : high) += (saved.shape[axis] - 1) * saved.strides[axis];
  }
  if (size_ && (low < 0 || high > size)) throw nb::value_error("a view lies outside its array");
  nb::object made = laid_out(PyArray_BYTES(as_array(memory)) + (size_ ? offset : 0), bytes);
  check(PyArray_SetBaseObject(as_array(made.ptr()), Py_NewRef(memory)));
  return made;
}

nb::tuple SavedArray::layout(std::span<const char> bytes) const {
  Layout saved(bytes, dimensions_);
  auto tuple = [&](const npy_intp* values) {
    return checked(PyArray_IntTupleFromIntp(dimensions_, values));
  };
  return nb::make_tuple(dtype_, tuple(saved.shape), reinterpret_cast<uintptr_t>(address_),
                        tuple(saved.strides), writeable_);
}

}  // namespace simsnap
