#include "data_view.hpp"

#include <cxxabi.h>

#include <fstream>
#include <iomanip>

#include "arena.hpp"
#include "host.hpp"

namespace simsnap {
namespace {

// Every std::vector but vector<bool> is laid out alike, whatever its elements.
using Row = std::vector<char>;
using Rows = std::vector<Row>;

// Hides a Data's dirty flag, so that reaching for the value does not recompute it.
class AsClean {
 public:
  explicit AsClean(BaseData& data) : flag_(data.dirtyFlags.dirtyValue), was_(flag_) {
    flag_ = false;
  }
  ~AsClean() { flag_ = was_; }

 private:
  bool& flag_;
  bool was_;
};

std::string demangled(const std::type_info& type) {
  std::unique_ptr<char, decltype(&free)> name(
      abi::__cxa_demangle(type.name(), nullptr, nullptr, nullptr), free);
  return name ? name.get() : type.name();
}

bool strip_vector(std::string_view& type) {
  for (std::string_view prefix : {"sofa::type::vector<", "sofa::type::SVector<", "std::vector<"}) {
    if (!type.starts_with(prefix)) continue;
    type.remove_prefix(prefix.size());
    return true;
  }
  return false;
}

std::string without_negative_zeros(std::string_view text) {
  std::string result;
  for (size_t at; (at = text.find(" -0 ")) != text.npos; text.remove_prefix(at + 2)) {
    result.append(text.substr(0, at + 1));
  }
  return result.append(text);
}

// SOFA prints such a list as `["a", "b"]`, and cannot read that.
using Strings = sofa::type::vector<std::string>;
Strings unquoted(std::string_view text) {
  Strings all;
  if (!text.starts_with("[\"") || !text.ends_with("\"]") || text.size() < 4) return all;
  text = text.substr(2, text.size() - 4);
  for (size_t at; (at = text.find("\", \"")) != text.npos; text.remove_prefix(at + 4))
    all.emplace_back(text.substr(0, at));
  all.emplace_back(text);
  return all;
}

bool mentions(std::string_view type, std::string_view word) { return type.find(word) != type.npos; }

// Types that hold no pointer, by their headers. For any other, the bytes have to show it, which
// those of an empty vector cannot, nor those of a member that was never initialised.
bool is_known_plain(std::string_view type, Layout layout) {
  using Name = std::pair<std::string_view, std::string_view>;
  static constexpr Name known[] = {
      {"PenalityContact", ""},
      {"LinearSpring", ""},
      {"ConicalForceField", "::Contact"},
      {"EllipsoidForceField", "::Contact"},
      {"InteractionEllipsoidForceField", "::Contact"},
      {"SphereForceField", "::Contact"},
      {"TriangularBendingSprings", "::EdgeInformation"},
      {"QuadularBendingSprings", "::EdgeInformation"},
      {"TriangularFEMForceField", "::VertexInformation"},
      {"TetrahedralCorotationalFEMForceField", "::TetrahedronInformation"},
      {"HexahedralFEMForceField", "::HexahedronInformation"}};
  static constexpr Name since_third[] = {
      {"JointSpring", ""},
      {"GearSpring", ""},
      {"FrameSpringForceField", "::Spring"},
      {"VectorSpringForceField", "::Spring"},
      {"FastTriangularBendingSprings", "::EdgeSpring"},
      {"BeamFEMForceField", "::BeamInfo"},
      {"TriangularFEMForceFieldOptim", "::Triangle"},
      {"FastTetrahedralCorotationalForceField", "::TetrahedronRestInformation"},
      {"TrianglePressureForceField", "::TrianglePressureInformation"},
      {"QuadPressureForceField", "::QuadPressureInformation"},
      {"EdgePressureForceField", "::EdgePressureInformation"}};
  if (!strip_vector(type)) return false;
  std::string_view outer = type.substr(0, type.find('<'));
  outer.remove_prefix(outer.rfind(':') + 1);
  auto is_it = [&](Name each) { return outer == each.first && mentions(type, each.second); };
  return std::ranges::any_of(known, is_it) ||
         (layout >= third_layout && std::ranges::any_of(since_third, is_it));
}

}  // namespace

AddressSpace::AddressSpace() {
  // Pairs of indices could fall in the arena's unused end, and no pointer does.
  const uintptr_t unused = uintptr_t(arena::used().data() + arena::used().size());
  const uintptr_t unused_end = uintptr_t(arena::mapped().data() + arena::mapped().size());
  std::ifstream maps("/proc/self/maps");
  for (std::string line; std::getline(maps, line);) {
    uintptr_t begin, end;
    std::sscanf(line.c_str(), "%lx-%lx", &begin, &end);
    if (begin < unused) ranges_.emplace_back(begin, std::min(end, unused));
    if (end > unused_end) ranges_.emplace_back(std::max(begin, unused_end), end);
  }
}

bool AddressSpace::is_pointed_into_by(std::string_view bytes) const {
  for (size_t at = 0; at + sizeof(uintptr_t) <= bytes.size(); at += sizeof(uintptr_t)) {
    uintptr_t word;
    std::memcpy(&word, bytes.data() + at, sizeof word);
    if (word < ranges_.front().first || word >> 56) continue;
    auto after = std::upper_bound(ranges_.begin(), ranges_.end(), std::pair(word, UINTPTR_MAX));
    if (word < std::prev(after)->second) return true;
  }
  return false;
}

DataView::DataView(BaseData& data, Layout layout) : data_(data), layout_(layout) {
  const auto& info = *data.getValueTypeInfo();
  type_ = demangled(*info.type_info());
  std::string_view element = type_;
  shape_ = !strip_vector(element)  ? Shape::fixed
           : strip_vector(element) ? Shape::rows
                                   : Shape::vector;
  bool numbers = info.ValidInfo() && (info.Scalar() || info.Integer());
  if (shape_ == Shape::fixed) {
    // A value of class type has an allocation of its own; any other lies within the Data.
    is_enum_ = dynamic_cast<const abi::__enum_type_info*>(info.type_info());
    bool is_class = dynamic_cast<const abi::__class_type_info*>(info.type_info());
    fixed_size_ = is_class ? size_of_value(data, address()) : numbers ? info.byteSize() : 0;
    if (!fixed_size_ || (numbers && !info.FixedSize())) shape_ = Shape::unknown;
  } else if (element.starts_with("bool") || strip_vector(element)) {
    shape_ = Shape::unknown;
  }
  // These may hold pointers even where they show none.
  bool is_triangle_cache =
      mentions(type_, "::TriangularFEMForceField<") && mentions(type_, "::TriangleInformation");
  if (mentions(type_, "basic_string") || mentions(type_, "*") || is_triangle_cache)
    shape_ = Shape::unknown;

  bool flat = shape_ == Shape::fixed || shape_ == Shape::vector;
  if (!numbers || !flat || flat_bytes().size() != size_t(info.size(address())) * info.byteSize())
    return;
  bool is_unsigned = mentions(type_, "unsigned") || mentions(type_, "topology::Element");
  dtype_ = info.Scalar() ? "f" : type_ == "bool" ? "b" : is_unsigned ? "u" : "i";
  dtype_ += std::to_string(info.byteSize());
}

const void* DataView::address() const {
  AsClean clean(data_);
  return data_.getValueVoidPtr();
}

void* DataView::edit() {
  AsClean clean(data_);
  return data_.beginEditVoidPtr();
}

std::string_view DataView::flat_bytes() const {
  if (shape_ == Shape::fixed) return {static_cast<const char*>(address()), fixed_size_};
  const Row& row = *static_cast<const Row*>(address());
  return {row.data(), row.size()};
}

bool DataView::is_file_name() const { return mentions(demangled(typeid(data_)), "DataFileName"); }

bool DataView::is_constraint_matrix() const {
  return mentions(type_, "::CompressedRowSparseMatrixConstraint<");
}

bool DataView::reads_text() const {
  std::string_view element = type_;
  strip_vector(element);
  if (is_file_name() || mentions(type_, "*")) return false;
  return element.starts_with("std::__cxx11::basic_string") || element.starts_with("bool") ||
         is_enum_ || type_.ends_with("::TagSet");
}

std::string DataView::text() const {
  if (mentions(type_, "*")) return "";
  AsClean clean(data_);
  std::ostringstream out;
  data_.printValue(out << std::setprecision(17));
  std::string text = out.str();
  if (text.ends_with(' ')) text.pop_back();  // printValue's own
  // Reading a matrix adds each number to zero, which loses this sign.
  return is_constraint_matrix() ? without_negative_zeros(text) : text;
}

Value DataView::exact_value() const {
  if (!is_numeric()) return reads_text() ? Value{"text", 0, text()} : Value{"shown", 0, ""};
  int64_t width = shape_ == Shape::vector ? data_.getValueTypeInfo()->size() : 0;
  return {dtype_, width, std::string(flat_bytes())};
}

Value DataView::value() const {
  Value value = exact_value();
  if (value.dtype == "shown") value.bytes = text();
  return value;
}

std::optional<Plain> DataView::plain(const AddressSpace& addresses) const {
  if (shape_ == Shape::unknown) return {};
  Plain plain;
  if (shape_ == Shape::rows) {
    for (const Row& row : *static_cast<const Rows*>(address())) {
      plain.bytes.append(row.data(), row.size());
      plain.rows.push_back(row.size());
    }
  } else {
    plain.bytes = flat_bytes();
  }
  if (!is_known_plain(type_, layout_) && addresses.is_pointed_into_by(plain.bytes)) return {};
  return plain;
}

void DataView::write_flat(std::string_view bytes) {
  if (shape_ == Shape::vector) return static_cast<Row*>(edit())->assign(bytes.begin(), bytes.end());
  if (bytes.size() != fixed_size_) throw Refusal("'" + data_.getName() + "' has another size");
  std::memcpy(edit(), bytes.data(), bytes.size());
}

void DataView::write(const Value& value) {
  if (!is_numeric()) {
    // The next step builds its own constraint matrix; the last one is put back for its readers.
    bool is_matrix = is_constraint_matrix() && !value.bytes.empty();
    AsClean clean(data_);
    if (!(reads_text() || is_matrix) || value.bytes == text()) return;
    auto* strings = dynamic_cast<sofa::Data<Strings>*>(&data_);
    if (strings && value.bytes.starts_with('[')) return strings->setValue(unquoted(value.bytes));
    data_.read(value.bytes);
    return;
  }
  Value now = exact_value();
  if (value.dtype != now.dtype) throw Refusal("'" + data_.getName() + "' has another type");
  if (value.bytes == now.bytes) return;
  if (now.width && value.bytes.size() % (now.width * data_.getValueTypeInfo()->byteSize())) {
    throw Refusal("'" + data_.getName() + "' needs rows of " + std::to_string(now.width) +
                  " numbers");
  }
  write_flat(value.bytes);
}

void DataView::write(const Plain& wanted, const AddressSpace& addresses) {
  // Bytes from a file go only where the scene itself shows that there are no pointers.
  std::optional<Plain> now = plain(addresses);
  if (!now || *now == wanted) return;
  if (!is_known_plain(type_, layout_) &&
      (now->bytes.empty() || addresses.is_pointed_into_by(wanted.bytes)))
    return;
  if (shape_ != Shape::rows) return write_flat(wanted.bytes);
  Rows rows;
  std::string_view rest = wanted.bytes;
  for (size_t size : wanted.rows) {
    if (size > rest.size()) throw Refusal("the rows of '" + data_.getName() + "' are too long");
    rows.emplace_back(rest.begin(), rest.begin() + size);
    rest.remove_prefix(size);
  }
  static_cast<Rows*>(edit())->swap(rows);
}

}  // namespace simsnap
