// The value of a Data of any type, reached without bringing it up to date.
#pragma once

#include "graph.hpp"
#include "value.hpp"

namespace simsnap {

// Tells words that are addresses in this process from words that are numbers.
class AddressSpace {
 public:
  AddressSpace();
  bool is_pointed_into_by(std::string_view bytes) const;

 private:
  std::vector<std::pair<uintptr_t, uintptr_t>> ranges_;
};

// The bytes of a value that holds no pointer. A vector of vectors also has its rows' sizes.
struct Plain {
  std::string bytes;
  std::vector<int64_t> rows;

  bool operator==(const Plain&) const = default;
};

// Named curves, such as a solver's residuals.
using Plot = std::map<std::string, sofa::type::vector<SReal>>;

class DataView {
 public:
  explicit DataView(BaseData& data, Layout layout = newest_layout);

  // Numbers if SOFA knows the type to be made of them, else text, with every digit.
  Value value() const;
  // Like `value`, but leaves out text that is only for show.
  Value exact_value() const;
  // Nothing, if the bytes hold a pointer or their extent is unknown.
  std::optional<Plain> plain(const AddressSpace& addresses) const;

  // These mark the outputs dirty, but call no callback, and leave an equal value alone.
  void write(const Value& value);
  void write(const Plain& plain, const AddressSpace& addresses);

  bool is_numeric() const { return !dtype_.empty(); }
  bool is_file_name() const;
  bool is_plot() const { return *data_.getValueTypeInfo()->type_info() == typeid(Plot); }
  // Whether SOFA's text for this type reads back to the same value, and reading it is harmless.
  bool reads_text() const;
  const void* address() const;

 private:
  enum class Shape { fixed, vector, rows, unknown };

  bool is_constraint_matrix() const;
  std::string_view flat_bytes() const;
  std::string text() const;
  void write_flat(std::string_view bytes);
  void* edit();

  BaseData& data_;
  Layout layout_;
  std::string type_;
  Shape shape_;
  std::string dtype_;
  size_t fixed_size_ = 0;
  bool is_enum_ = false;
};

}  // namespace simsnap
