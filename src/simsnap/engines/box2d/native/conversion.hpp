// How Python sees contents: a copy with `members` is a tuple, a vector of copies is a list, and a
// struct or a vector of structs is bytes.
#pragma once

#include <algorithm>
#include <cstring>

#include "bytes.hpp"
#include "contents.hpp"

namespace simsnap::box2d {

template <class T>
nanobind::object to_python(T& item) {
  if constexpr (requires { item.members(); }) {
    return std::apply([](auto&... each) { return nanobind::make_tuple(to_python(each)...); },
                      item.members());
  } else if constexpr (requires { item.value; }) {
    return to_python(item.value);
  } else if constexpr (requires { item[0].value; }) {
    nanobind::list list;
    for (auto& each : item) list.append(to_python(each));
    return list;
  } else if constexpr (requires { item.data(); }) {
    return to_bytes(item);
  } else {
    return nanobind::bytes(&item, sizeof item);
  }
}

template <class T>
T from_python(nanobind::handle object) {
  T item = {};
  if constexpr (requires { item.members(); }) {
    size_t place = 0;
    auto fill = [&]<class Member>(Member& each) { each = from_python<Member>(object[place++]); };
    std::apply([&](auto&... each) { (fill(each), ...); }, item.members());
  } else if constexpr (requires { item.value; }) {
    item.value = from_python<decltype(item.value)>(object);
  } else if constexpr (requires { item[0].value; }) {
    for (nanobind::handle each : object) item.push_back(from_python<typename T::value_type>(each));
  } else {
    nanobind::bytes bytes(object);
    if constexpr (requires { item.data(); }) {
      item.resize(bytes.size() / sizeof item[0]);
      std::copy_n(bytes.c_str(), item.size() * sizeof item[0],
                  reinterpret_cast<char*>(item.data()));
    } else {
      std::memcpy(&item, bytes.data(), std::min(sizeof item, bytes.size()));
    }
  }
  return item;
}

}  // namespace simsnap::box2d
