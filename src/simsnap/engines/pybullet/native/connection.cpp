#include "connection.hpp"

#include <stdexcept>

#include "allocation.hpp"
#include "file_access.hpp"
#include "record.hpp"

namespace simsnap::bullet {
namespace {

// Never destroyed: PyBullet disconnects its clients at exit.
auto& connections = *new std::vector<std::shared_ptr<Connection>>;
auto& process_globals = *new Globals;
Connection* active = nullptr;
uint64_t connections_made = 0, current_restore = 1;

}  // namespace

std::string record_of(const Settings& settings) {
  return own_record(settings_record, settings.contact_breaking_threshold, settings.file_caching,
                    settings.search_path);
}

const std::vector<std::shared_ptr<Connection>>& Connection::all() { return connections; }

Connection* Connection::with_handle(void* handle) {
  if (active && active->handle == handle) return active;
  for (const auto& each : connections) {
    if (each->handle == handle) return each.get();
  }
  return nullptr;
}

void Connection::activate(Connection* connection) {
  if (connection == active) return;
  (active ? active->globals_ : process_globals).fetch();
  (connection ? connection->globals_ : process_globals).install();
  active = connection;
  install_counters();
}

void Connection::install_counters() {
  (active ? active->counters_ : SharedCounters::of_process()).install();
}

void Connection::take_over_open_clients() {
  for (int id = 0; id < most_clients; ++id) {
    if (!is_direct(id)) continue;
    auto connection = std::make_shared<Connection>();
    connection->id = id;
    connection->opened_early = connection->logs.ever_started = true;
    connection->journal.starts_midway = true;
    connection->journal.calls.give_up("it connected before simsnap was imported");
    connection->open(client_with_id(id));
  }
}

void Connection::begin_restore() { ++current_restore; }

Settings Connection::settings_of(Connection* connection) {
  Globals& globals = connection ? connection->globals_ : process_globals;
  if (connection == active) globals.fetch();
  return globals.settings;
}

void Connection::spread_settings(Connection* source, const Settings& before) {
  Settings after = settings_of(source);
  if (after == before) return;
  if (!after.file_caching) forget_cached_meshes();
  auto changed = [&](Settings settings) {
    auto follow = [&](auto member) {
      if (after.*member != before.*member) settings.*member = after.*member;
    };
    follow(&Settings::contact_breaking_threshold);
    follow(&Settings::file_caching);
    follow(&Settings::search_path);
    return settings;
  };
  for (const auto& each : connections) {
    Settings& settings = each->globals().settings;
    settings = changed(settings);
    each->record_settings();
  }
  process_globals.settings = changed(settings_of(nullptr));
  if (!active) process_globals.install();
}

Connection::Connection() : serial(++connections_made) {
  redirect_runtime_allocation();
  globals_.settings = settings_of(nullptr);
}

Connection::~Connection() {
  if (active == this) activate(nullptr);
}

void Connection::open(void* client_handle) {
  handle = client = client_handle;
  open_ = true;
  counters_ = SharedCounters::of_process();
  install_counters();
  connections.push_back(shared_from_this());
  record_settings();
}

void Connection::close() {
  open_ = false;
  if (calls_running) while_called = shared_from_this();
  if (!captured && !escaped_by && calls_running <= 1) heap.retire();
  clear();
  if (!escaped_by && calls_running <= 1) heap.shrink();
  std::erase(connections, shared_from_this());
}

void Connection::clear() {
  activate(nullptr);
  if (open_) logs.detach(client);
  viewed_.reset();
  set_aside_.reset();
  globals_ = {globals_.settings};
  counters_ = SharedCounters();
  if (!first_files) first_files = journal.files();
  journal = {};
  heap.wipe();
}

Globals& Connection::globals() {
  resume();
  activate(nullptr);
  return globals_;
}

void Connection::record_settings(bool loads) {
  Settings settings = settings_of(this);
  if (!loads) settings.search_path = journal.settings.search_path;
  if (settings == journal.settings) return;
  journal.settings = settings;
  std::string record = record_of(settings);
  journal.calls.append(record);
  journal.building.append(record);
}

void Connection::set_counters(const Counters& counters) {
  counters_ = SharedCounters(counters);
  install_counters();
}

void Connection::inherit(std::vector<uintptr_t> blocks) {
  inherited_.emplace(std::move(blocks));
  heap.keeps_outside_blocks = true;
}

void Connection::set_client(void* address) {
  handle = client = address;
  if (open_) client_with_id(id) = address;
}

MemoryCopy Connection::copy_memory() {
  logs.detach(client);
  if (active == this) globals_.fetch();
  bool uses_inherited = inherited_ && !heap.contains(client);
  return {heap.save(), uses_inherited ? inherited_->save() : InheritedBlocks::Copy(), globals_, client};
}

State Connection::save() {
  if (!open_) throw std::runtime_error("PyBullet's client has disconnected");
  if (lacks_blocks()) throw std::runtime_error("the client's memory has not been listed");
  resume();
  captured = true;
  return {shared_from_this(), copy_memory(), counters(), journal, kinds_of_calls};
}

void Connection::put(const MemoryCopy& memory) {
  if (open_) logs.detach(client);
  heap.restore(memory.heap);
  if (!memory.inherited.empty()) inherited_->restore(memory.inherited);
  client = memory.client;
  globals_ = memory.globals;
  if (active == this) globals_.install();
}

void Connection::restore(const State& state) {
  if (!open_ || state.connection.get() != this) {
    throw std::runtime_error("the state is of another PyBullet client, or it has disconnected");
  }
  viewed_.reset();
  set_aside_.reset();
  put(state.memory);
  set_client(client);
  journal = state.journal;
  rewind_counters(state.counters);
  // A connection that is opened next must not inherit from the abandoned future.
  if (connections.size() == 1) {
    activate(this);
    process_globals.settings = globals_.settings;
  }
}

void Connection::take_history(const State& state) {
  journal = state.journal;
  globals().settings = state.memory.globals.settings;
  if (first_files && first_files->empty()) first_files = state.connection->first_files;
}

void Connection::rewind_counters(const Counters& saved) {
  const SharedCounters& process = SharedCounters::of_process();
  last_restore_ = current_restore;
  std::optional<SharedCounters> left_behind;
  for (const auto& each : connections) {
    if (each.get() == this || (each->last_restore_ == current_restore && each->counters() == saved)) {
      each->counters_ = process;
    } else if (each->counters_ == process) {
      each->counters_ = left_behind ? *left_behind : left_behind.emplace(process.get());
    }
  }
  process.set(saved);
  install_counters();
}

void Connection::view(const State& state) {
  const MemoryCopy& wanted = state.memory;
  if (viewed_ && viewed_->heap == wanted.heap && viewed_->inherited == wanted.inherited) return;
  if (open_ && !set_aside_) set_aside_ = copy_memory();
  put(wanted);
  viewed_ = wanted;
}

bool Connection::is_at(const State& state) {
  if (!open_ || viewed_ || inherited_ || calls_running) return false;
  logs.detach(client);
  return heap.save() == state.memory.heap;
}

void Connection::resume() {
  if (!viewed_) return;
  if (!open_) {
    clear();
    return heap.shrink();
  }
  put(*set_aside_);
  viewed_.reset();
  set_aside_.reset();
}

}  // namespace simsnap::bullet
