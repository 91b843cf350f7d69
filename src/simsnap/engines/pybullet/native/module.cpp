// What the Python side sees. _native.pyi documents it.
#include <nanobind/stl/optional.h>
#include <nanobind/stl/shared_ptr.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include "bytes.hpp"
#include "fields/world.hpp"
#include "functions.hpp"
#include "symbols.hpp"

namespace simsnap::bullet {
namespace {

std::string to_string(const nb::bytes& bytes) { return {bytes.c_str(), bytes.size()}; }

void install(nb::module_ module, nb::dict effects, nb::dict builders, nb::object make_id,
             nb::object on_reset, size_t journal_limit) {
  engine = Library::containing(PyModule_GetDef(module.ptr()));
  engine_path = nb::cast<std::string>(module.attr("__file__"));
  // The client's cache for getTetraMeshData lies before its pointer to the server.
  Logs::server_offset = nb::hasattr(module, "getTetraMeshData") ? 8463912 : 8463896;
  locate_globals();
  confirm_client_functions();
  redirect_client_functions();
  wrap_functions(module, effects, builders, make_id, on_reset);
  Tape::limit = journal_limit;
  redirect_allocation();
  redirect_reading();
  keep_timings_outside();
  Connection::take_over_open_clients();
}

using CounterValues = std::tuple<int, int>;

CounterValues values_of(const Counters& counters) {
  return {counters.names, int(counters.contact_order)};
}

// Python gets bytes only of the tables that it asks for.
struct NativeFields {
  Fields tables;
};

nb::object notes_of(Connection& connection) {
  if (!connection.is_open()) return nb::dict();
  if (!connection.notes) connection.notes = nb::dict().release().ptr();
  return nb::borrow(connection.notes);
}

nb::set first_paths(const State& state) {
  nb::set paths;
  for (const FileRead& each : state.connection->first_files.value_or(state.journal.files())) {
    Contents now = state.journal.contents_of(each.path);
    if (now && *now == *each.contents) paths.add(to_bytes(each.path));
  }
  return paths;
}

// Puts a state in its connection's heap. The live one is set aside until `resume`.
Connection& show(const State& state) {
  if (state.connection->calls_running) throw std::runtime_error("a call is running");
  state.connection->view(state);
  return *state.connection;
}

// Shows a state for work that changes it, during which no other thread and no finalizer runs.
struct Scratch {
  Connection& connection;
  NoCollection no_collection;

  // Even a query changes the buffer of commands, so an earlier view will not do.
  explicit Scratch(const State& state) : connection((state.connection->resume(), show(state))) {}
  ~Scratch() { connection.resume(); }
};

// Repeats a journal on a connection, which gets that journal as its own piece by piece.
struct Replay {
  std::shared_ptr<Connection> connection;
  Shelf shelf;

  explicit Replay(std::shared_ptr<Connection> target) : connection(std::move(target)) {
    connection->resume();
    connection->set_counters(connection->counters());
    for (const FileRead& each : connection->journal.files()) shelf.files[each.path] = each.contents;
  }

  Connection& live() { return connection->resume(), *connection; }

  void shelve(const nb::bytes& path, const std::optional<nb::bytes>& contents, bool noted) {
    Contents kept = contents ? std::make_shared<std::string>(to_string(*contents)) : nullptr;
    shelf.files[to_string(path)] = kept;
    if (noted && kept) connection->journal.note_file(to_string(path), kept);
  }
};

void bind_connection(nb::module_& m) {
  nb::class_<Connection>(m, "Connection", nb::is_weak_referenceable())
      .def_ro("id", &Connection::id)
      .def_ro("journal", &Connection::journal)
      .def_ro("serial", &Connection::serial)
      .def_ro("calls_running", &Connection::calls_running)
      .def_ro("escaped_by", &Connection::escaped_by)
      .def_ro("opened_early", &Connection::opened_early)
      .def_prop_ro("lacks_blocks", &Connection::lacks_blocks)
      .def("adopt_early", adopt_early_connection)
      .def_prop_ro("used_by_default", [](Connection& self) { return self.called_without_id.any(); })
      .def("called_without_id", [](Connection& self, size_t i) { return self.called_without_id.test(i); })
      .def("read_without_id", [](Connection& self, size_t i) { return self.read_without_id.test(i); })
      .def_prop_ro("notes", notes_of)
      .def("take_over",
           [](Connection& self, const State& state, NativeFields& fields) {
             NoCollection no_collection;
             self.resume();
             write_fields(self, std::move(fields.tables));
             self.take_history(state);
           })
      .def("take_counters", [](Connection& self, const State& state) { self.rewind_counters(state.counters); })
      .def_prop_ro("is_open", &Connection::is_open)
      .def_prop_ro("search_path",
                   [](Connection& self) { return to_bytes(self.globals().settings.search_path); })
      .def("save", &Connection::save)
      .def("restore", &Connection::restore)
      .def("resume", &Connection::resume)
      .def("rebuild", rebuild_client)
      .def("holds", [](Connection& self, Address at) { return self.heap.contains((void*)at); });
}

void bind_journal(nb::module_& m) {
  nb::class_<Tape>(m, "Tape")
      .def_prop_ro("gap", &Tape::gap)
      .def_prop_ro("version", &Tape::version)
      .def("read", [](const Tape& self) { return to_bytes(self.bytes()); })
      .def("append", [](Tape& self, nb::bytes records) { self.append(to_string(records)); });
  nb::class_<Journal>(m, "Journal")
      .def_ro("calls", &Journal::calls)
      .def_ro("building", &Journal::building)
      .def_ro("starts_midway", &Journal::starts_midway)
      .def_rw("spans_resets", &Journal::spans_resets)
      .def_rw("caches_files", &Journal::caches_files)
      .def_rw("has_soft_bodies", &Journal::has_soft_bodies)
      .def("rendering", [](const Journal& self) { return to_bytes(self.rendering()); })
      .def("note_rendering", [](Journal& self, uint32_t argument_set,
                                nb::bytes record) { self.note_rendering(argument_set, to_string(record)); })
      .def("files", [](const Journal& self, bool of_building) {
        nb::list files;
        for (const FileRead& each : self.files()) {
          files.append(nb::make_tuple(of_building ? each.building_position : each.position,
                                      to_bytes(each.path), to_bytes(*each.contents)));
        }
        return files;
      }, nb::arg("of_building") = false);
}

void bind_state(nb::module_& m) {
  nb::class_<NativeFields>(m, "NativeFields")
      .def("__len__", [](NativeFields& self) { return self.tables.size(); })
      .def("__getitem__", [](NativeFields& self, size_t i) { return to_bytes(self.tables.at(i)); });
  nb::class_<State>(m, "State", nb::is_weak_referenceable())
      .def_ro("journal", &State::journal)
      .def_prop_ro("search_path",
                   [](const State& self) { return to_bytes(self.memory.globals.settings.search_path); })
      .def_prop_ro("counters", [](const State& self) { return values_of(self.counters); })
      .def_ro("kinds_of_calls", &State::kinds_of_calls)
      .def_prop_ro("notes", [](const State& self) { return notes_of(*self.connection); })
      .def("first_paths", first_paths)
      .def("query",
           [](const State& self, size_t function, nb::args args) {
             Shelf empty;
             return call_unrecorded(show(self), function, args, nb::dict(), empty);
           })
      .def("read_fields",
           [](const State& self, int steps) {
             if (!steps && self.connection->is_at(self)) return NativeFields{read_fields(*self.connection)};
             Scratch scratch(self);
             while (steps--) call_by_name(scratch.connection, "stepSimulation");
             return NativeFields{read_fields(scratch.connection)};
           },
           nb::arg("steps") = 0)
      .def("try_own_fields", [](const State& self) {
        Scratch scratch(self);
        write_fields(scratch.connection, read_fields(scratch.connection));
      });
}

void bind_replay(nb::module_& m) {
  nb::class_<Replay>(m, "Replay")
      .def(nb::init<std::shared_ptr<Connection>>())
      .def_prop_ro("first_missing", [](Replay& self) { return to_bytes(self.shelf.first_missing); })
      .def("shelve", &Replay::shelve, nb::arg(), nb::arg().none(), nb::arg("noted"))
      .def("call",
           [](Replay& self, size_t function, nb::dict kwargs, nb::bytes record) {
             return call_unrecorded(self.live(), function, nb::tuple(), kwargs, self.shelf,
                                    {record.c_str(), record.size()});
           })
      .def("write_fields",
           [](Replay& self, const std::vector<nb::bytes>& tables) {
             Fields fields;
             for (const nb::bytes& each : tables) fields.push_back(to_string(each));
             NoCollection no_collection;
             write_fields(self.live(), std::move(fields));
           })
      .def("set_next_bodies", [](Replay& self, Integers ids) { Server(self.live()).set_next_bodies(ids); })
      .def("repeat_textures", [](Replay& self, Integers ids) { Server(self.live()).repeat_textures(ids); })
      .def("set_next_constraint",
           [](Replay& self, int id) {
             Server server(self.live());
             server.integer(server.data + Server::next_constraint) = id;
           })
      .def("change_settings",
           [](Replay& self, double threshold, int caching, nb::bytes path) {
             self.connection->journal.settings = {threshold, caching, to_string(path)};
             self.connection->globals().settings = self.connection->journal.settings;
           })
      .def("change_search_path",
           [](Replay& self, nb::bytes path) {
             self.connection->globals().settings.search_path = to_string(path);
           })
      .def_prop_rw(
          "counters", [](Replay& self) { return values_of(self.connection->counters()); },
          [](Replay& self, CounterValues values) {
            auto [names, contact_order] = values;
            self.connection->set_counters({names, uint32_t(contact_order)});
          })
      .def("note_counters",
           [](Replay& self) { self.connection->journal.counters = self.connection->counters(); });
}

}  // namespace
}  // namespace simsnap::bullet

NB_MODULE(_native, m) {
  using namespace simsnap::bullet;
  // Connections stay open until PyBullet's own exit handler, which runs after the leak check.
  nb::set_leak_warnings(false);
  simsnap::translate_errors();
  bind_journal(m);
  bind_connection(m);
  bind_state(m);
  bind_replay(m);
  m.def("install", install);
  m.attr("Unreachable") = nb::steal(PyErr_NewException("simsnap.Unreachable", nullptr, nullptr));
  m.def("define_table", define_table);
  m.def("why_no_heap", [] { return why_no_heap; });
  m.def("remote_resets", [] { return remote_resets; });
  m.def("begin_restore", Connection::begin_restore);
  m.def("connections", [] { return Connection::all(); });
  m.def("id_with_serial", [](uint64_t serial) -> std::optional<int> {
    auto found = std::ranges::find(Connection::all(), serial, &Connection::serial);
    return found == Connection::all().end() ? std::nullopt : std::optional((*found)->id);
  });
  m.def("open_ids", [] {
    std::vector<int> ids;
    for (int id = 0; id < most_clients; ++id) {
      if (client_with_id(id)) ids.push_back(id);
    }
    return ids;
  });
  m.def("function_names", function_names);
  m.def("signatures", [](size_t function) {
    nb::list found;
    for (auto [format, keywords] : signatures_of(function)) {
      nb::list names;
      for (; *keywords; ++keywords) names.append(nb::str(*keywords));
      found.append(nb::make_tuple(format, names));
    }
    return found;
  });
}
