#include "record_codec.hpp"

#define NPY_NO_DEPRECATED_API NPY_1_7_API_VERSION
#define NPY_TARGET_VERSION NPY_1_23_API_VERSION
#include <numpy/arrayobject.h>
#include <numpy/arrayscalars.h>

#include <cstring>
#include <string>
#include <vector>

namespace nb = nanobind;

namespace simsnap::box2d {
namespace {

nb::object checked(PyObject* object) {
  return object ? nb::steal(object) : throw nb::python_error();
}

// One of the kit's fields. An array has items of four bytes, in one or two dimensions.
struct Field {
  enum Kind { real, array, integer, flag, choice } kind;
  nb::object name, choices;
  size_t offset, size;
  int type_number, mask = 0;
  // Of an integer or a choice.
  int64_t low = 0, end = 0;
  // Of an array.
  int dimensions = 0;
  npy_intp shape[2] = {1, 1}, stride = 0;
  // The numbers of other fields, or -1. They come before this one.
  int given = -1, count = -1;

  int64_t number_in(const char* raw) const {
    if (kind == flag) return raw[offset] & mask;
    int64_t number = 0;
    std::memcpy(&number, raw + offset, size);
    int spare_bits = 64 - 8 * size;
    return PyTypeNum_ISUNSIGNED(type_number) ? number : number << spare_bits >> spare_bits;
  }
};

Field field_from(nb::handle name, nb::handle from, const std::vector<Field>& earlier) {
  nb::object dtype = from.attr("dtype"), shape = from.attr("shape");
  Field field{Field::integer,
              nb::borrow(name),
              nb::getattr(from, "names", nb::none()),
              nb::cast<size_t>(from.attr("offset")),
              nb::cast<size_t>(dtype.attr("itemsize")),
              nb::cast<int>(dtype.attr("num"))};
  for (const Field& other : earlier) {
    if (other.name.equal(from.attr("given"))) field.given = &other - earlier.data();
    if (other.name.equal(from.attr("count"))) field.count = &other - earlier.data();
  }
  if ((field.dimensions = nb::len(shape))) {
    field.kind = Field::array;
    for (int i = 0; i < field.dimensions; ++i) field.shape[i] = nb::cast<npy_intp>(shape[i]);
    nb::object strides = from.attr("strides");
    field.stride = strides.is_none() ? 4 * field.shape[1] : nb::cast<npy_intp>(strides[0]);
  } else if (nb::hasattr(from, "mask")) {
    field.kind = Field::flag, field.mask = nb::cast<int>(from.attr("mask"));
  } else if (!field.choices.is_none()) {
    field.kind = Field::choice, field.end = nb::len(field.choices);
  } else if (field.type_number == NPY_FLOAT32) {
    field.kind = Field::real;
  } else if (nb::object allowed = from.attr("allowed"); !allowed.is_none()) {
    field.low = nb::cast<int64_t>(allowed.attr("start"));
    field.end = nb::cast<int64_t>(allowed.attr("stop"));
  } else {
    // No number of a part needs more than 32 bits.
    int64_t span = int64_t(1) << 8 * std::min<size_t>(field.size, 4);
    field.low = PyTypeNum_ISUNSIGNED(field.type_number) ? 0 : -span / 2;
    field.end = field.low + span;
  }
  return field;
}

class Codec {
 public:
  explicit Codec(nb::handle layout)
      : size_(nb::cast<size_t>(layout.attr("size"))),
        data_count_(nb::len(nb::object(layout.attr("data")))) {
    for (auto [name, field] : nb::cast<nb::dict>(layout.attr("described"))) {
      fields_.push_back(field_from(name, field, fields_));
    }
  }

  // The values of the data, and those of the internal data.
  nb::tuple values(nb::bytes raw) const {
    if (raw.size() < size_) throw nb::value_error("the struct is cut short");
    nb::list groups[2];
    for (size_t i = 0; i < fields_.size(); ++i) {
      groups[i >= data_count_].append(read(fields_[i], raw.c_str()));
    }
    return nb::make_tuple(groups[0], groups[1]);
  }

  // The struct in an untrusted node, which may have other data too. None if anything is amiss.
  nb::object parse(nb::tuple data, nb::tuple internal) const {
    static PyObject *name = PyUnicode_InternFromString("name"),
                    *value = PyUnicode_InternFromString("value");
    std::string raw(size_, '\0');
    size_t next[2] = {};
    for (size_t i = 0; i < fields_.size(); ++i) {
      const nb::tuple& group = i < data_count_ ? data : internal;
      size_t& at = next[i >= data_count_];
      while (at < group.size() && !nb::getattr(group[at], name).equal(fields_[i].name)) ++at;
      if (at == group.size() || !write(fields_[i], nb::getattr(group[at++], value), raw.data())) {
        return nb::none();
      }
    }
    return nb::bytes(raw.data(), size_);
  }

 private:
  npy_intp rows_of(const Field& field, const char* raw) const {
    npy_intp rows = field.count < 0 ? field.shape[0] : fields_[field.count].number_in(raw);
    if (rows < 0 || rows > field.shape[0]) throw nb::value_error("a count is out of range");
    return rows;
  }

  nb::object read(const Field& field, const char* raw) const {
    bool is_set = field.given < 0 || fields_[field.given].number_in(raw);
    if (field.kind == Field::real) {
      nb::object number = checked(PyArrayScalar_New(Float));
      std::memcpy(&PyArrayScalar_VAL(number.ptr(), Float), is_set ? raw + field.offset : "\0\0\0",
                  4);
      return number;
    }
    if (field.kind == Field::array) {
      npy_intp shape[2] = {rows_of(field, raw), field.shape[1]}, row_size = 4 * shape[1];
      nb::object made = checked(PyArray_ZEROS(field.dimensions, shape, field.type_number, 0));
      auto* array = reinterpret_cast<PyArrayObject*>(made.ptr());
      for (npy_intp row = 0; is_set && row < shape[0]; ++row) {
        std::memcpy(PyArray_BYTES(array) + row * row_size, raw + field.offset + row * field.stride,
                    row_size);
      }
      PyArray_CLEARFLAGS(array, NPY_ARRAY_WRITEABLE);
      return made;
    }
    int64_t number = is_set ? field.number_in(raw) : 0;
    if (field.kind == Field::choice) return field.choices[nb::int_(number)];
    return field.kind == Field::flag ? nb::object(nb::bool_(number)) : nb::int_(number);
  }

  bool write(const Field& field, nb::handle value, char* raw) const {
    char* place = raw + field.offset;
    int64_t number = 0;
    switch (field.kind) {
      case Field::real:
        if (!PyArray_IsScalar(value.ptr(), Float)) return false;
        std::memcpy(place, &PyArrayScalar_VAL(value.ptr(), Float), 4);
        return true;
      case Field::array:
        return PyArray_CheckExact(value.ptr()) &&
               write_array(field, reinterpret_cast<PyArrayObject*>(value.ptr()), raw);
      case Field::flag:
        if (value.is(Py_True)) *place |= field.mask;
        return PyBool_Check(value.ptr());
      case Field::choice:
        if (!PyUnicode_CheckExact(value.ptr())) return false;
        while (number < field.end && !value.equal(field.choices[number])) ++number;
        break;
      case Field::integer:
        if (!PyLong_CheckExact(value.ptr()) || !nb::try_cast(value, number)) return false;
    }
    std::memcpy(place, &number, field.size);
    return field.low <= number && number < field.end;
  }

  bool write_array(const Field& field, PyArrayObject* array, char* raw) const {
    npy_intp shape[2] = {rows_of(field, raw), field.shape[1]}, row_size = 4 * shape[1];
    bool fits = PyArray_TYPE(array) == field.type_number && PyArray_ISNOTSWAPPED(array) &&
                PyArray_IS_C_CONTIGUOUS(array) && PyArray_NDIM(array) == field.dimensions &&
                PyArray_CompareLists(PyArray_DIMS(array), shape, field.dimensions);
    for (npy_intp row = 0; fits && row < shape[0]; ++row) {
      std::memcpy(raw + field.offset + row * field.stride, PyArray_BYTES(array) + row * row_size,
                  row_size);
    }
    return fits;
  }

  size_t size_, data_count_;
  std::vector<Field> fields_;
};

}  // namespace

void bind_record_codec(nb::module_& module) {
  if (_import_array() < 0) throw nb::python_error();
  nb::class_<Codec>(module, "Codec")
      .def(nb::init<nb::handle>())
      .def("values", &Codec::values)
      .def("parse", &Codec::parse);
}

}  // namespace simsnap::box2d
