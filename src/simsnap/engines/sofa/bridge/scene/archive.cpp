#include "archive.hpp"

namespace simsnap {

void Archive::cover_bytes(const void* address, size_t size) {
  if (mode_ == Mode::cover) covered.emplace_back(static_cast<const char*>(address), size);
}

void Archive::text(const std::string& name, std::string& member) {
  if (mode_ == Mode::save) put(name, "text", 0, member.data(), member.size());
  if (loading()) member = take(name, "text", 1);
}

bool Archive::has(const std::string& name) const {
  return std::ranges::find(fields_, name, &Fields::value_type::first) != fields_.end();
}

void Archive::require(bool fits, const std::string& name) {
  if (!fits) throw Refusal("the internal state '" + name + "' is missing or does not fit");
}

void Archive::put(const std::string& name, std::string dtype, int64_t width, const void* bytes,
                  size_t size) {
  std::string_view view(static_cast<const char*>(bytes), size);
  fields_.emplace_back(name, Value{dtype, width, std::string(view)});
}

std::string_view Archive::take(const std::string& name, const std::string& dtype,
                               size_t unit) const {
  auto found = std::ranges::find(fields_, name, &Fields::value_type::first);
  require(found != fields_.end(), name);
  const Value& value = found->second;
  require(value.dtype == dtype && value.bytes.size() % unit == 0, name);
  return value.bytes;
}

}  // namespace simsnap
