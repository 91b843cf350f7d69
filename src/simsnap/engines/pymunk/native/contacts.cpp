// The ring is rebuilt slot for slot, since the engine reads slots that it has since reused: an
// arbiter cached between two sleeping bodies warm-starts from whatever its old slot now holds, and
// a new contact shows its slot's former masses through `Arbiter.total_ke`.
#include <bit>
#include <ranges>

#include "storage.hpp"
#include "tables.hpp"

namespace munk {
namespace {

// Contact buffers and arbiters share one list of blocks, so either may get the other's.
static_assert(Pool<Arbiter>::kPerBlock * sizeof(Arbiter) <= sizeof(ContactBuffer));

class Ring {
 public:
  explicit Ring(const Space& space) {
    for (ContactBuffer* buffer = space.newest_buffer; buffer;) {
      by_address_.emplace_back(uintptr_t(buffer), int32_t(buffers.size()));
      buffers.push_back(buffer);
      buffer = buffer->next == space.newest_buffer ? nullptr : buffer->next;
    }
    std::ranges::sort(by_address_);
  }

  // The index of the buffer that holds `contacts`, `kOwnBlock`, or `kNone` for null.
  int32_t find(const Contact* contacts) {
    if (!contacts) return kNone;
    if (holds(last_found_, contacts)) return last_found_;
    auto after = std::ranges::upper_bound(by_address_, std::pair(uintptr_t(contacts), 0));
    if (after == by_address_.begin() || !holds(after[-1].second, contacts)) {
      return ArbiterRow::kOwnBlock;
    }
    return last_found_ = after[-1].second;
  }

  Vector<ContactBuffer*> buffers;

 private:
  bool holds(size_t index, const Contact* contacts) const {
    return index < buffers.size() &&
           uintptr_t(contacts) - uintptr_t(buffers[index]) < sizeof(ContactBuffer);
  }

  Vector<std::pair<uintptr_t, int32_t>> by_address_;
  int32_t last_found_ = 0;
};

// Visits a body's arbiters. False if the list is broken, which `Body.sleep` can bring about.
bool each_arbiter(Body* body, auto visit) {
  Arbiter* previous = nullptr;
  for (Arbiter* arbiter = body->arbiters; arbiter; arbiter = arbiter->thread(body).next) {
    bool is_ours = arbiter->body_a == body || arbiter->body_b == body;
    if (!is_ours || arbiter->thread(body).previous != previous) return false;
    visit(previous = arbiter);
  }
  return true;
}

void push_arbiter(Body* body, Arbiter* arbiter) {
  arbiter->thread(body) = {body->arbiters, nullptr};
  if (body->arbiters) body->arbiters->thread(body).previous = arbiter;
  body->arbiters = arbiter;
}

bool has_masses(const Contact& slot) {
  return std::bit_cast<uint64_t>(slot.mass.normal) | std::bit_cast<uint64_t>(slot.mass.tangent);
}

void read_ring(const Ring& ring, Tables& tables) {
  size_t total = 0;
  for (const ContactBuffer* buffer : ring.buffers) {
    int32_t masses = ContactBuffer::kSlots;
    while (masses && !has_masses(buffer->slots[masses - 1])) --masses;
    tables.buffers.push_back({int32_t(buffer->stamp), int32_t(buffer->used), masses});
    total += masses;
  }
  tables.slot_masses.resize(total);
  Components* row = tables.slot_masses.data();
  for (size_t index = 0; index < ring.buffers.size(); ++index) {
    std::span slots(ring.buffers[index]->slots, tables.buffers[index].masses);
    row = std::ranges::transform(slots, row, &Contact::mass).out;
  }
}

Vector<ContactBuffer*> write_ring(Space& space, const Tables& tables, Blocks& blocks) {
  Vector<ContactBuffer*> ring;
  const Components* masses = tables.slot_masses.data();
  for (const BufferRow& row : tables.buffers) {
    auto* buffer = ring.emplace_back(static_cast<ContactBuffer*>(blocks.take()));
    buffer->stamp = uint32_t(row.stamp);
    buffer->used = unsigned(row.used);
    for (int32_t slot = 0; slot < ContactBuffer::kSlots; ++slot) {
      buffer->slots[slot].mass = slot < row.masses ? *masses++ : Components{};
    }
  }
  for (size_t index = 0; index < ring.size(); ++index) {
    ring[index]->next = ring[(index + 1) % ring.size()];
  }
  space.newest_buffer = ring.empty() ? nullptr : ring[0];
  return ring;
}

// No step depends on the order of these lists, which addresses decide. Sorting them makes the
// tables of equal runs equal.
Vector<Arbiter*> by_shapes(std::span<Arbiter* const> arbiters) {
  Vector<Arbiter*> sorted(arbiters.begin(), arbiters.end());
  std::ranges::stable_sort(
      sorted, {}, [](const Arbiter* arbiter) { return std::pair(arbiter->a->id, arbiter->b->id); });
  return sorted;
}

void number_cached(const HashSet<Arbiter>& cache, Numbering<Arbiter>& arbiters, Tables& tables) {
  if (layout.listed) {
    for (auto* bin = cache.listed.newest; bin; bin = bin->older) arbiters.add(bin->item);
    return;
  }
  Vector<Arbiter*> walked;
  cache.each([&](const auto& bin) { walked.push_back(bin.item); });
  for (Arbiter* arbiter : by_shapes(walked)) arbiters.add(arbiter);
  for (Arbiter* arbiter : walked) tables.cache_order.push_back(arbiters.find(arbiter));
  tables.cache_size = cache.size;
}

void write_cache(HashSet<Arbiter>& cache, std::span<Arbiter* const> cached, const Tables& tables) {
  unsigned any_size = SetFiller<Arbiter>::any_size(cache, cached.size());
  SetFiller<Arbiter> filler(cache, tables.cache_size ? tables.cache_size : any_size);
  auto add = [&](Arbiter* arbiter) { filler.add(arbiter, hash_of(arbiter->a, arbiter->b)); };
  if (tables.cache_size) {
    for (int32_t number : std::views::reverse(tables.cache_order)) add(cached[number]);
  } else {
    for (Arbiter* arbiter : std::views::reverse(cached)) add(arbiter);
  }
}

// The end of an arbiter is where the layouts differ. `kNone` stands for the handler that the engine
// falls back on.
template <class End>
void read_end(const End& end, const Space& space, const Handlers& handlers, ArbiterRow& row) {
  row.state = end.state;
  row.stamp = int32_t(end.stamp);
  row.swapped = end.swapped;
  row.handlers[3] = kNone;
  std::ranges::transform(end.handlers, row.handlers, [&](const Handler* handler) {
    if (handler == library.idle_handler) return kNone;
    return handler == &space.global_handler ? handlers.find(handler) : handlers.of(handler);
  });
  if constexpr (requires { end.processed; }) row.processed = end.processed;
}

template <class End>
void write_end(End& end, const Space& space, const Handlers& handlers, const ArbiterRow& row) {
  end.state = row.state;
  end.stamp = uint32_t(row.stamp);
  end.swapped = uint8_t(row.swapped);
  for (size_t at = 0; at < std::size(end.handlers); ++at) {
    auto* fallback = layout.chipmunk && at == 0 ? &space.global_handler : library.idle_handler;
    end.handlers[at] = row.handlers[at] == kNone ? fallback : handlers[row.handlers[at]];
  }
  if constexpr (requires { end.processed; }) end.processed = uint8_t(row.processed);
}

Numbering<Arbiter> number_arbiters(const Space& space, const Roster& roster, Tables& tables) {
  Numbering<Arbiter> arbiters(space.cached_arbiters->count);
  number_cached(*space.cached_arbiters, arbiters, tables);
  tables.counters.cached_arbiters = arbiters.size();

  tables.active_arbiters.reserve(space.arbiters->count);
  auto activate = [&](std::span<Arbiter* const> active) {
    for (Arbiter* arbiter : active) tables.active_arbiters.push_back(arbiters.add(arbiter));
  };
  layout.listed ? activate(space.arbiters->all()) : activate(by_shapes(space.arbiters->all()));
  tables.body_arbiters.reserve(2 * space.arbiters->count);
  for (int32_t number = 0; number < roster.bodies.size(); ++number) {
    Body* body = roster.bodies[number];
    if (!body->shapes || body->shapes->space != &space) continue;
    auto note = [&](Arbiter* each) {
      tables.body_arbiters.push_back({number, arbiters.add(each)});
    };
    if (!each_arbiter(body, note)) {
      throw Unsupported(
          "the engine's contact graph is broken, as happens when a body is put to sleep while it "
          "touches one that stays awake; put touching bodies to sleep as one group");
    }
  }
  return arbiters;
}

}  // namespace

void read_contacts(const Space& space, const Roster& roster, Tables& tables) {
  Ring ring(space);
  read_ring(ring, tables);
  Handlers handlers = find_handlers(space, tables.handlers);
  Numbering<Arbiter> arbiters = number_arbiters(space, roster, tables);

  size_t contact_count = 0;
  tables.arbiters.reserve(arbiters.size());
  tables.surfaces.reserve(arbiters.size());
  for (const Arbiter* each : arbiters.items()) {
    int32_t buffer = ring.find(each->contacts);
    int32_t slot = buffer < 0 ? 0 : int32_t(each->contacts - ring.buffers[buffer]->slots);
    ArbiterRow row{roster.shapes.of(each->a), roster.shapes.of(each->b), each->count, buffer, slot};
    layout.chipmunk ? read_end(each->chipmunk, space, handlers, row)
                    : read_end(each->munk, space, handlers, row);
    tables.arbiters.push_back(row);
    tables.surfaces.push_back({each->surface, each->normal});
    contact_count += each->count;
  }
  // The other fields of a contact are computed anew before each use.
  tables.contacts.reserve(contact_count);
  tables.contact_hashes.reserve(contact_count);
  for (const Arbiter* arbiter : arbiters.items()) {
    for (const Contact& each : std::span(arbiter->contacts, arbiter->count)) {
      tables.contacts.push_back({each.offsets, each.mass, each.impulse});
      tables.contact_hashes.push_back(each.hash);
    }
  }
}

void release_contacts(Space& space, const Vector<Body*>& bodies) {
  Ring ring(space);
  for (Body* body : bodies) {
    bool has_shapes_elsewhere = false;
    for (Shape* shape = body->shapes; shape; shape = shape->next) {
      has_shapes_elsewhere |= shape->space != &space;
    }
    // Only the contacts of a sleeping pair have a block to free.
    if (!has_shapes_elsewhere && !space.sleeping_groups->count) body->arbiters = nullptr;
    Vector<Arbiter*> kept;
    each_arbiter(body, [&](Arbiter* arbiter) {
      if (has_shapes_elsewhere && arbiter->a->space != &space) {
        kept.push_back(arbiter);
      } else if (ring.find(arbiter->contacts) == ArbiterRow::kOwnBlock) {
        std::free(std::exchange(arbiter->contacts, nullptr));
      }
    });
    body->arbiters = nullptr;
    for (Arbiter* arbiter : std::views::reverse(kept)) push_arbiter(body, arbiter);
  }
}

void write_contacts(Space& space, const Roster& roster, const Tables& tables) {
  Handlers handlers = write_handlers(space, tables.handlers);
  Blocks blocks(*space.blocks);
  Vector<ContactBuffer*> ring = write_ring(space, tables, blocks);

  Pool<Arbiter> pool(blocks);
  Vector<Arbiter*> arbiters;
  arbiters.reserve(tables.arbiters.size());
  size_t contact = 0;
  for (const ArbiterRow& row : tables.arbiters) {
    const SurfaceRow& surface = tables.surfaces[arbiters.size()];
    Shape *a = roster.shapes[row.a], *b = roster.shapes[row.b];
    Contact* contacts = row.buffer >= 0 ? ring[row.buffer]->slots + row.slot : nullptr;
    if (row.buffer == ArbiterRow::kOwnBlock) contacts = allocate<Contact>(row.count);
    Arbiter* arbiter = arbiters.emplace_back(
        pool.make({surface.surface, nullptr, a, b, a->body, b->body, {}, {}, row.count, contacts}));
    arbiter->normal = surface.normal;
    layout.chipmunk ? write_end(arbiter->chipmunk, space, handlers, row)
                    : write_end(arbiter->munk, space, handlers, row);
    for (Contact& slot : std::span(contacts, row.count)) {
      const ContactRow& saved = tables.contacts[contact];
      slot = {saved.offsets, saved.mass, 0, saved.impulse, 0, 0, tables.contact_hashes[contact++]};
    }
  }
  pool.spare_into(*space.spare_arbiters);

  write_cache(*space.cached_arbiters, std::span(arbiters).first(tables.counters.cached_arbiters),
              tables);
  space.arbiters->count = 0;
  for (int32_t number : tables.active_arbiters) push(*space.arbiters, arbiters[number]);
  for (ListRow row : std::views::reverse(tables.body_arbiters)) {
    push_arbiter(roster.bodies[row.body], arbiters[row.item]);
  }
}

}  // namespace munk
