// A list that only grows, whose copies share their items.
#pragma once

#include <algorithm>
#include <memory>
#include <vector>

namespace simsnap::bullet {

template <class T>
class Chain {
 public:
  void push(T item) { last_ = std::make_shared<Link>(std::move(item), std::move(last_)); }

  // The newest item that `matches`, or null.
  template <class Predicate>
  const T* find(Predicate matches) const {
    for (Link* link = last_.get(); link; link = link->previous.get()) {
      if (matches(link->item)) return &link->item;
    }
    return nullptr;
  }

  // Oldest first.
  std::vector<const T*> items() const {
    std::vector<const T*> all;
    for (Link* link = last_.get(); link; link = link->previous.get()) all.push_back(&link->item);
    std::ranges::reverse(all);
    return all;
  }

 private:
  struct Link {
    Link(T item, std::shared_ptr<Link> previous)
        : item(std::move(item)), previous(std::move(previous)) {}
    // A loop: recursion would overflow the stack on a long chain.
    ~Link() {
      while (previous.use_count() == 1) previous = std::move(previous->previous);
    }

    T item;
    std::shared_ptr<Link> previous;
  };

  std::shared_ptr<Link> last_;
};

}  // namespace simsnap::bullet
