// A tree to the four columns of a binary file, in MessagePack.
#include <cstdint>
#include <cstring>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "tree.hpp"

namespace simsnap {
namespace {

struct Column {
  std::string bytes;

  void tag(unsigned byte) { bytes.push_back(char(byte)); }

  void tagged(unsigned byte, uint64_t number, int width) {
    char packed[9] = {char(byte)};
    for (int i = 0; i < width; ++i) packed[width - i] = char(number >> 8 * i);
    bytes.append(packed, width + 1);
  }

  // The tags for a number of 1, 2, 4 and 8 bytes follow one another, from `first` on.
  void shortest(unsigned first, uint64_t number) {
    int step = (number >> 8 != 0) + (number >> 16 != 0) + (number >> 32 != 0);
    tagged(first + step, number, 1 << step);
  }

  void length(unsigned first, size_t size) {
    if (uint64_t(size) >> 32) throw Malformed{"a value is past the limit of a tree's size"};
    shortest(first, size);
  }

  void whole(uint64_t number) { number < 128 ? tag(unsigned(number)) : shortest(0xcc, number); }

  void negative(int64_t number) {
    if (number >= -32) return tag(unsigned(number));
    int step = (number < INT8_MIN) + (number < INT16_MIN) + (number < INT32_MIN);
    tagged(0xd0 + step, uint64_t(number), 1 << step);
  }

  void list(size_t count) {
    if (count < 16) return tag(0x90 | unsigned(count));
    count >> 16 ? tagged(0xdd, count, 4) : tagged(0xdc, count, 2);
  }

  void text(PyObject* string) {
    if (!PyUnicode_CheckExact(string)) {
      throw Malformed{"a name, a type or a link's target is not a string"};
    }
    Py_ssize_t size;
    const char* letters = PyUnicode_AsUTF8AndSize(string, &size);
    nb::object encoded;
    if (!letters) {
      PyErr_Clear();
      encoded = owned(PyUnicode_AsEncodedString(string, "utf-8", "surrogatepass"));
      letters = PyBytes_AS_STRING(encoded.ptr());
      size = PyBytes_GET_SIZE(encoded.ptr());
    }
    size < 32 ? tag(0xa0 | unsigned(size)) : length(0xd9, size);
    bytes.append(letters, size);
  }

  void extension(int code, std::string_view first, std::string_view second = {}) {
    size_t size = first.size() + second.size();
    int step = 0;
    while (step < 5 && size != size_t(1) << step) ++step;
    step < 5 ? tag(0xd4 + step) : length(0xc7, size);
    tag(code);
    bytes.append(first).append(second);
  }
};

std::string_view view(nb::handle bytes) {
  auto checked = nb::cast<nb::bytes>(bytes);
  return {checked.c_str(), checked.size()};
}

class Encoder {
 public:
  Encoder(nb::handle layout_number, nb::handle extension)
      : layout_number_(layout_number), extension_(extension) {}

  nb::tuple encode(PyObject* root) {
    node(root, 1);
    Column all;
    all.bytes.reserve(32 + nodes_.bytes.size() + names_.bytes.size() + types_.bytes.size() +
                      values_.bytes.size());
    all.list(4);
    for (const Column* column : {&nodes_, &names_, &types_, &values_}) {
      all.list(column == &nodes_ ? node_count_ : entry_count_);
      all.bytes += column->bytes;
    }
    return nb::make_tuple(nb::bytes(all.bytes.data(), all.bytes.size()), assets_);
  }

 private:
  void node(PyObject* object, size_t depth) {
    check_depth(depth);
    auto fields = model.node.fields(object);
    ++node_count_;
    nodes_.list(8);
    nodes_.tag(PyObject_TypeCheck(object, model.component) ? 0xc3 : 0xc2);
    nodes_.text(fields[kName]);
    nodes_.text(fields[kClassname]);
    nb::object groups[kChildren + 1];
    for (int group = kData; group <= kChildren; ++group) {
      groups[group] = owned(PySequence_Tuple(fields[group]));
      nodes_.whole(items(groups[group]).size());
    }
    for (int group = kData; group <= kChildren; ++group) {
      for (PyObject* each : items(groups[group])) {
        group >= kComponents ? node(each, depth + 1) : entry(each, group == kLinks);
      }
    }
  }

  void entry(PyObject* object, bool is_link) {
    auto [name, type, content] = (is_link ? model.link : model.datum).fields(object);
    names_.text(name);
    types_.text(type);
    size_t before = values_.bytes.size(), calls = calls_;
    is_link ? values_.text(content) : value(content, 0);
    // The mark on a small asset has no effect, and there may be hundreds of them.
    bool is_large = calls != calls_ || values_.bytes.size() - before >= model.smallest_block;
    if (is_large && PyObject_TypeCheck(object, model.asset)) assets_.append(entry_count_);
    ++entry_count_;
  }

  void value(PyObject* object, size_t depth) {
    if (PyFloat_CheckExact(object)) {
      uint64_t bits;
      std::memcpy(&bits, &reinterpret_cast<PyFloatObject*>(object)->ob_fval, 8);
      values_.tagged(0xcb, bits, 8);
    } else if (object == Py_None || PyBool_Check(object)) {
      values_.tag(object == Py_None ? 0xc0 : object == Py_True ? 0xc3 : 0xc2);
    } else if (PyUnicode_CheckExact(object)) {
      values_.text(object);
    } else if (PyTuple_CheckExact(object)) {
      check_tuple_depth(depth + 1);
      values_.list(items(object).size());
      for (PyObject* each : items(object)) value(each, depth + 1);
    } else if (PyBytes_CheckExact(object) &&
               (depth || size_t(PyBytes_GET_SIZE(object)) < model.smallest_block)) {
      binary(object);
    } else if (!integer(object) && !(depth == 0 && array(object)) && !scalar(object)) {
      ++calls_;
      nb::object answer = extension_(nb::handle(object), depth > 0);
      if (answer.is_none()) return binary(object);
      nb::object payload = answer[1];
      values_.extension(nb::cast<int>(answer[0]), view(payload));
    }
  }

  void binary(PyObject* object) {
    std::string_view content = view(object);
    values_.length(0xc4, content.size());
    values_.bytes += content;
  }

  bool integer(PyObject* object) {
    if (!PyLong_CheckExact(object)) return false;
    int overflow;
    long long number = PyLong_AsLongLongAndOverflow(object, &overflow);
    if (!overflow) {
      number < 0 ? values_.negative(number) : values_.whole(number);
      return true;
    }
    unsigned long long wide = PyLong_AsUnsignedLongLong(object);
    if (PyErr_Occurred()) {
      PyErr_Clear();
      return false;
    }
    values_.whole(wide);
    return true;
  }

  bool array(PyObject* object) {
    if (!PyArray_CheckExact(object)) return false;
    auto* array = reinterpret_cast<PyArrayObject*>(object);
    PyArray_Descr* dtype = PyArray_DESCR(array);
    size_t size = PyArray_NBYTES(array);
    if (!is_plain(dtype) || !PyArray_IS_C_CONTIGUOUS(array) || size >= model.smallest_block) {
      return false;
    }
    const std::string& number = layout(dtype, PyArray_NDIM(array), PyArray_DIMS(array));
    values_.extension(kArray, {PyArray_BYTES(array), size}, number);
    return true;
  }

  bool scalar(PyObject* object) {
    if (!PyArray_IsScalar(object, Number) && !PyArray_IsScalar(object, Bool)) return false;
    nb::object held = owned(reinterpret_cast<PyObject*>(PyArray_DescrFromScalar(object)));
    auto* dtype = reinterpret_cast<PyArray_Descr*>(held.ptr());
    if (dtype->typeobj != Py_TYPE(object) || !is_plain(dtype)) return false;
    alignas(16) char content[16];
    PyArray_ScalarAsCtype(object, content);
    values_.extension(kScalar, {content, size_t(PyDataType_ELSIZE(dtype))},
                      layout(dtype, 0, nullptr));
    return true;
  }

  const std::string& layout(PyArray_Descr* dtype, int dimensions, const npy_intp* shape) {
    key_.assign(1, char(dtype->type_num));
    if (dimensions) key_.append(reinterpret_cast<const char*>(shape), dimensions * sizeof *shape);
    std::string& number = layouts_[key_];
    if (number.empty()) {
      nb::object lengths = owned(PyArray_IntTupleFromIntp(dimensions, shape));
      nb::object given = layout_number_(nb::handle(reinterpret_cast<PyObject*>(dtype)), lengths);
      number = view(given);
    }
    return number;
  }

  nb::handle layout_number_, extension_;
  Column nodes_, names_, types_, values_;
  size_t node_count_ = 0, entry_count_ = 0, calls_ = 0;
  nb::list assets_;
  std::string key_;
  std::unordered_map<std::string, std::string> layouts_;
};

}  // namespace

nb::tuple encode_tree(nb::handle root, nb::handle layout_number, nb::handle extension) {
  return Encoder(layout_number, extension).encode(root.ptr());
}

}  // namespace simsnap
