// The untrusted tree of a binary file, to nodes and data.
#include <cstring>
#include <vector>

#include "message_pack.hpp"

namespace simsnap {
namespace {

constexpr char kMalformedNode[] = "the tree has a malformed node, or fewer than its counts say";

struct Layout {
  nb::object pair;  // (dtype, shape)
  PyArray_Descr* dtype;
  std::vector<npy_intp> shape;
  size_t size;
};

struct Column {
  Cursor cursor{{}};
  uint64_t left = 0;
};

nb::object text(std::string_view letters) {
  PyObject* made = PyUnicode_DecodeUTF8(letters.data(), letters.size(), "surrogatepass");
  if (!made && PyErr_ExceptionMatches(PyExc_UnicodeError)) {
    PyErr_Clear();
    throw Malformed{"the tree is malformed: a string is not UTF-8"};
  }
  return owned(made);
}

template <class Float, class Bits>
nb::object real(Bits bits) {
  Float number;
  std::memcpy(&number, &bits, sizeof number);
  return owned(PyFloat_FromDouble(number));
}

template <class Make>
nb::object tuple_of(uint64_t count, Make make) {
  nb::object tuple = owned(PyTuple_New(count));
  for (uint64_t i = 0; i < count; ++i) PyTuple_SET_ITEM(tuple.ptr(), i, make().release().ptr());
  return tuple;
}

class Decoder {
 public:
  Decoder(nb::handle extension, nb::set assets) : extension_(extension), assets_(assets) {}

  nb::object decode(Cursor tree, nb::handle layout_of) {
    Cursor layouts(tree.skip());
    Item listed = layouts.next(), columns = tree.next();
    if (listed.kind != Item::kList) throw Malformed{"the tree is malformed: it has no layouts"};
    for (Column* column : {&nodes_, &names_, &types_, &values_}) {
      if (columns.kind == Item::kList && columns.number == 4) {
        column->cursor = Cursor(tree.skip());
        Item head = column->cursor.next();
        column->left = head.number;
        if (head.kind == Item::kList) continue;
      }
      throw Malformed{"the tree does not have its four columns"};
    }
    if (!tree.at_end()) throw Malformed{"the tree is malformed: something follows its columns"};
    if (names_.left != types_.left || names_.left != values_.left) {
      throw Malformed{"the tree's columns differ in length"};
    }
    while (!layouts.at_end()) add_layout(layouts.skip(), layout_of);
    nb::object root = nb::borrow(items(below(1, 0))[0]);
    if (nodes_.left || names_.left) {
      throw Malformed{"the tree has more nodes or data than its counts say"};
    }
    return root;
  }

 private:
  // Python has checked that the size is within the limits.
  void add_layout(std::string_view packed, nb::handle layout_of) {
    Layout& layout = layouts_.emplace_back();
    layout.pair = layout_of(nb::bytes(packed.data(), packed.size()));
    layout.dtype = reinterpret_cast<PyArray_Descr*>(items(layout.pair)[0]);
    layout.size = PyDataType_ELSIZE(layout.dtype);
    for (PyObject* length : items(items(layout.pair)[1])) {
      layout.size *= layout.shape.emplace_back(nb::cast<npy_intp>(nb::handle(length)));
    }
  }

  nb::object node(size_t depth) {
    check_depth(depth);
    Cursor& record = nodes_.cursor;
    auto expect = [&](Item::Kind kind) {
      Item item = record.at_end() ? Item{Item::kNil} : record.next();
      if (kind == Item::kWhole && item.kind == Item::kNegative) {
        throw Malformed{"the tree has a negative count"};
      }
      if (item.kind == kind && (kind != Item::kList || item.number == 8)) return item;
      throw Malformed{kMalformedNode};
    };
    expect(Item::kList);
    PyTypeObject* kind = expect(Item::kBool).number ? model.component : model.node.type;
    nb::object own = name(expect(Item::kText)), classname = name(expect(Item::kText));
    uint64_t counts[5];
    for (uint64_t& count : counts) count = expect(Item::kWhole).number;
    nb::object data = entries(counts[0], false), links = entries(counts[1], true);
    nb::object internal = entries(counts[2], false);
    nb::object components = below(counts[3], depth), children = below(counts[4], depth);
    return model.node.make(kind, {own, classname, data, links, internal, components, children});
  }

  // Nodes are claimed before room is made for them, so no count can ask for more than there is.
  nb::object below(uint64_t count, size_t depth) {
    if (count > nodes_.left) throw Malformed{kMalformedNode};
    nodes_.left -= count;
    return tuple_of(count, [&] { return node(depth + 1); });
  }

  nb::object entries(uint64_t count, bool are_links) {
    if (count > names_.left) throw Malformed{"the tree has fewer data than its counts say"};
    names_.left -= count;
    return tuple_of(count, [&] {
      nb::object own = name(names_.cursor.next()), type = name(types_.cursor.next());
      size_t position = position_++;
      if (are_links) {
        return model.link.make(model.link.type, {own, type, name(values_.cursor.next())});
      }
      nb::object content = value(0);
      bool is_asset = assets_.size() && assets_.contains(position);
      nb::object datum =
          model.datum.make(is_asset ? model.asset : model.datum.type, {own, type, content});
      // It cannot be in a cycle, so the collector need not visit it.
      PyObject_GC_UnTrack(datum.ptr());
      return datum;
    });
  }

  // Names repeat, so each slot of a small table remembers the last one that fell on it.
  nb::object name(const Item& item) {
    if (item.kind != Item::kText) {
      throw Malformed{"a name, a type or a link's target is not a string"};
    }
    auto& [letters, string] = names_met_[std::hash<std::string_view>()(item.content) % kSlots];
    if (!string.is_valid() || letters != item.content) {
      PyObject* made = text(item.content).release().ptr();
#if PY_VERSION_HEX >> 16 != 0x030C  // Python 3.12 never frees an interned string.
      PyUnicode_InternInPlace(&made);
#endif
      letters = item.content;
      string = nb::steal(made);
    }
    return string;
  }

  nb::object value(size_t depth) {
    Item item = values_.cursor.next();
    switch (item.kind) {
      case Item::kNil: return nb::none();
      case Item::kBool: return nb::bool_(item.number != 0);
      case Item::kWhole: return owned(PyLong_FromUnsignedLongLong(item.number));
      case Item::kNegative: return owned(PyLong_FromLongLong(int64_t(item.number)));
      case Item::kFloat: return real<float>(uint32_t(item.number));
      case Item::kDouble: return real<double>(item.number);
      case Item::kText: return text(item.content);
      case Item::kBytes: return nb::bytes(item.content.data(), item.content.size());
      case Item::kList:
        check_tuple_depth(depth + 1);
        return tuple_of(item.number, [&] { return value(depth + 1); });
      default: break;
    }
    nb::object made = extension(item);
    if (depth && PyArray_Check(made.ptr())) {
      throw Malformed{"a file cannot hold a value of class ndarray there"};
    }
    return made;
  }

  nb::object extension(const Item& item) {
    const Layout* layout = layout_in(item.content);
    if (layout && is_plain(layout->dtype) && layout->size == item.content.size() - 4) {
      if (item.number == kArray) return array(*layout, item.content.data());
      if (item.number == kScalar && layout->shape.empty()) {
        alignas(16) char content[16];
        std::memcpy(content, item.content.data(), layout->size);
        return owned(PyArray_Scalar(content, layout->dtype, nullptr));
      }
    }
    return extension_(int8_t(item.number), nb::bytes(item.content.data(), item.content.size()),
                      layout ? nb::handle(layout->pair) : nb::handle(Py_None));
  }

  // The layout that a payload's last four bytes name, if they name one.
  const Layout* layout_in(std::string_view payload) const {
    if (payload.size() < 4) return nullptr;
    size_t number = 0;
    for (size_t i = 1; i <= 4; ++i) number = number << 8 | uint8_t(payload[payload.size() - i]);
    return number < layouts_.size() ? &layouts_[number] : nullptr;
  }

  // Over a bytes object, so that nobody can make it writable.
  static nb::object array(const Layout& layout, const char* content) {
    nb::bytes memory(content, layout.size);
    Py_INCREF(layout.dtype);
    nb::object made = owned(PyArray_NewFromDescr(
        &PyArray_Type, layout.dtype, int(layout.shape.size()), layout.shape.data(), nullptr,
        PyBytes_AS_STRING(memory.ptr()), 0, nullptr));
    auto* array = reinterpret_cast<PyArrayObject*>(made.ptr());
    if (PyArray_SetBaseObject(array, memory.release().ptr())) throw nb::python_error();
    return made;
  }

  static constexpr size_t kSlots = 1024;

  nb::handle extension_;
  nb::set assets_;
  Column nodes_, names_, types_, values_;
  size_t position_ = 0;
  std::vector<Layout> layouts_;
  std::vector<std::pair<std::string_view, nb::object>> names_met_{kSlots};
};

}  // namespace

nb::object decode_tree(nb::bytes tree, nb::handle layout_of, nb::handle extension, nb::set assets) {
  return Decoder(extension, assets).decode(Cursor({tree.c_str(), tree.size()}), layout_of);
}

}  // namespace simsnap
