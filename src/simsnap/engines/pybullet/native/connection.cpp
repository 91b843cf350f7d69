#include "connection.hpp"

#include <stdexcept>

#include "record.hpp"

namespace simsnap::bullet {
namespace {

// Never destroyed: PyBullet disconnects its clients at exit.
auto& connections = *new std::vector<std::shared_ptr<Connection>>;
auto& process_globals = *new Globals;
Connection* active = nullptr;

}  // namespace

std::string record_of(const Settings& settings) {
  Record record(settings_record, 0, 3);
  record.add_none();
  record.add_integer(0);
  record.add_float(settings.contact_breaking_threshold);
  record.add_integer(1);
  record.add_integer(settings.file_caching);
  record.add_integer(2);
  record.add_text(settings.search_path);
  return std::string(record.bytes());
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
}

Settings Connection::settings_of(Connection* connection) {
  Globals& globals = connection ? connection->globals_ : process_globals;
  if (connection == active) globals.fetch();
  return globals.settings;
}

void Connection::spread_settings(Connection* source, const Settings& before) {
  Settings after = settings_of(source);
  if (after == before) return;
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

Connection::Connection() { globals_.settings = settings_of(nullptr); }

Connection::~Connection() {
  if (active == this) activate(nullptr);
}

void Connection::open(void* client_handle) {
  handle = client_handle;
  open_ = true;
  connections.push_back(shared_from_this());
  record_settings();
}

void Connection::close() {
  open_ = false;
  if (calls_running) while_called = shared_from_this();
  if (!captured && !escaped_by && calls_running <= 1) heap.retire();
  clear();
  std::erase(connections, shared_from_this());
}

void Connection::clear() {
  activate(nullptr);
  viewed_ = nullptr;
  set_aside_.reset();
  globals_ = {globals_.settings};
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
  journal.outline.append(record);
}

State Connection::save() {
  if (!open_) throw std::runtime_error("PyBullet's client has disconnected");
  resume();
  captured = true;
  if (active == this) globals_.fetch();
  return {shared_from_this(), heap.save(), globals_, journal};
}

void Connection::put(const std::shared_ptr<const Image>& image, const Globals& globals) {
  heap.restore(image);
  globals_ = globals;
  if (active == this) globals_.install();
}

void Connection::restore(const State& state) {
  if (!open_ || state.connection.get() != this) {
    throw std::runtime_error("the state is of another PyBullet client, or it has disconnected");
  }
  viewed_ = nullptr;
  set_aside_.reset();
  put(state.image, state.globals);
  journal = state.journal;
  // A connection that is opened next must not inherit from the abandoned future.
  if (connections.size() == 1) {
    activate(this);
    process_globals.settings = globals_.settings;
  }
}

void Connection::view(const State& state) {
  if (viewed_ == state.image) return;
  if (open_ && !set_aside_) {
    if (active == this) globals_.fetch();
    set_aside_.emplace(heap.save(), globals_);
  }
  put(state.image, state.globals);
  viewed_ = state.image;
}

void Connection::resume() {
  if (!viewed_) return;
  if (!open_) return clear();
  put(set_aside_->first, set_aside_->second);
  viewed_ = nullptr;
  set_aside_.reset();
}

}  // namespace simsnap::bullet
