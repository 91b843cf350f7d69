// What the Python side sees. _native.pyi documents it.
#include <nanobind/stl/array.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/shared_ptr.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include "functions.hpp"
#include "symbols.hpp"

namespace simsnap::bullet {
namespace {

nb::bytes to_bytes(const std::string& text) { return nb::bytes(text.data(), text.size()); }
std::string to_string(const nb::bytes& bytes) { return {bytes.c_str(), bytes.size()}; }

void install(nb::module_ module, nb::dict effects, nb::dict outlined, nb::object make_id,
             nb::object on_reset, size_t journal_limit) {
  Library engine = Library::containing(PyModule_GetDef(module.ptr()));
  auto path = nb::cast<std::string>(module.attr("__file__"));
  locate_globals(engine, path);
  confirm_client_functions(engine);
  redirect_client_functions(engine, path);
  wrap_functions(module, effects, outlined, make_id, on_reset);
  Tape::limit = journal_limit;
  redirect_allocation(engine);
  redirect_reading(engine);
  keep_timings_outside();
  Connection::take_over_open_clients();
}

using CounterValues = std::tuple<int, int>;

CounterValues values_of(const Counters& counters) {
  return {counters.names, int(counters.contact_order)};
}

nb::set names_of(const std::bitset<most_functions>& functions) {
  nb::set names;
  for (size_t i = 0; i < function_count(); ++i) {
    if (functions[i]) names.add(function_name(i));
  }
  return names;
}

nb::dict symbols(nb::module_ module) {
  nb::dict found;
  each_symbol(Library::containing(PyModule_GetDef(module.ptr())),
              nb::cast<std::string>(module.attr("__file__")), [&](const Symbol& symbol) {
                found[symbol.name] = reinterpret_cast<uintptr_t>(symbol.address);
              });
  return found;
}

// Repeats a journal on a connection, which gets that journal as its own piece by piece.
struct Replay {
  std::shared_ptr<Connection> connection;
  Shelf shelf;

  explicit Replay(std::shared_ptr<Connection> target) : connection(std::move(target)) {
    connection->resume();
    connection->set_counters(connection->counters());
    for (const FileRead& each : connection->journal.files()) shelf.files[each.path] = each.contents;
  }

  void shelve(const nb::bytes& path, const std::optional<nb::bytes>& contents, bool noted) {
    Contents kept = contents ? std::make_shared<std::string>(to_string(*contents)) : nullptr;
    shelf.files[to_string(path)] = kept;
    if (noted && kept) connection->journal.note_file(to_string(path), kept);
  }
};

void bind_effects(nb::module_& m) {
  nb::enum_<Effect>(m, "Effect")
      .value("NONE", Effect::None)
      .value("CHANGE", Effect::Change)
      .value("MOTOR", Effect::Motor)
      .value("LASTING", Effect::Lasting)
      .value("LOAD", Effect::Load)
      .value("BODIES", Effect::Bodies)
      .value("SOFT_BODY", Effect::SoftBody)
      .value("SOFT_QUERY", Effect::SoftQuery)
      .value("KINEMATICS", Effect::Kinematics)
      .value("SETTING", Effect::Setting)
      .value("PARAMETER", Effect::Parameter)
      .value("RENDERING", Effect::Rendering)
      .value("RESET", Effect::Reset)
      .value("CONNECT", Effect::Connect)
      .value("OBSOLETE", Effect::Obsolete)
      .value("ESCAPE", Effect::Escape)
      .value("START_LOG", Effect::StartLog)
      .value("UNWRAPPED", Effect::Unwrapped);
}

void bind_connection(nb::module_& m) {
  static const std::span address_space(reinterpret_cast<std::byte*>(4096), size_t(1) << 48);
  nb::class_<Connection>(m, "Connection", nb::is_weak_referenceable())
      .def_ro("id", &Connection::id)
      .def_ro("serial", &Connection::serial)
      .def_ro("calls_running", &Connection::calls_running)
      .def_ro("escaped_by", &Connection::escaped_by)
      .def_ro("opened_early", &Connection::opened_early)
      .def_prop_ro("lacks_blocks", &Connection::lacks_blocks)
      .def("list_outside_blocks", list_outside_blocks)
      .def("inherit", &Connection::inherit)
      .def("note_file_read_earlier",
           [](Connection& self, nb::bytes path, nb::bytes contents) {
             auto kept = std::make_shared<std::string>(to_string(contents));
             self.journal.note_file_read_earlier(to_string(path), kept);
           })
      .def_prop_ro("used_by_default", [](Connection& self) { return self.called_without_id.any(); })
      .def("called_without_id", [](Connection& self) { return names_of(self.called_without_id); })
      .def_prop_ro("is_open", &Connection::is_open)
      .def_prop_ro("search_path",
                   [](Connection& self) { return to_bytes(self.globals().settings.search_path); })
      .def("save", &Connection::save)
      .def("restore", &Connection::restore)
      .def("resume", &Connection::resume)
      .def("rebuild", rebuild_client)
      .def_prop_ro("client",
                   [](Connection& self) { return reinterpret_cast<uintptr_t>(self.client); })
      .def("heap",
           [](Connection& self) {
             auto bytes = self.opened_early ? address_space : self.heap.reach();
             char* start = reinterpret_cast<char*>(bytes.data());
             return nb::make_tuple(
                 reinterpret_cast<uintptr_t>(start),
                 nb::steal(PyMemoryView_FromMemory(start, bytes.size(), PyBUF_WRITE)));
           })
      .def("allocate",
           [](Connection& self, size_t size) {
             if (void* block = self.heap.allocate(size)) return reinterpret_cast<uintptr_t>(block);
             throw std::bad_alloc();
           })
      .def("call_inside", call_inside)
      .def("holds", [](Connection& self, uintptr_t address) {
        return self.heap.contains(reinterpret_cast<void*>(address));
      });
}

std::shared_ptr<Connection> show(const State& state) {
  if (state.connection->calls_running) throw std::runtime_error("a call is running");
  state.connection->view(state);
  return state.connection;
}

void bind_state(nb::module_& m) {
  nb::class_<State>(m, "State")
      .def_prop_ro("gap", [](const State& self) { return self.journal.calls.gap(); })
      .def_prop_ro("outline_gap", [](const State& self) { return self.journal.outline.gap(); })
      .def_prop_ro("has_soft_bodies",
                   [](const State& self) { return self.journal.has_soft_bodies; })
      .def_rw("replay_because", &State::replay_because)
      .def_prop_rw(
          "fields", [](const State& self) { return to_bytes(self.fields ? *self.fields : ""); },
          [](State& self, nb::bytes fields) {
            self.fields = std::make_shared<std::string>(to_string(fields));
          })
      .def_prop_ro("spans_resets", [](const State& self) { return self.journal.spans_resets; })
      .def_prop_ro("search_path",
                   [](const State& self) { return to_bytes(self.memory.globals.settings.search_path); })
      .def_prop_ro("counters", [](const State& self) { return values_of(self.counters); })
      .def_prop_ro("starts_midway", [](const State& self) { return self.journal.starts_midway; })
      .def("calls", [](const State& self) { return to_bytes(self.journal.calls.bytes()); })
      .def("outline", [](const State& self) { return to_bytes(self.journal.outline.bytes()); })
      .def("rendering", [](const State& self) { return to_bytes(self.journal.rendering()); })
      .def("files",
           [](const State& self, bool of_outline) {
             nb::list files;
             for (const FileRead& each : self.journal.files()) {
               files.append(nb::make_tuple(of_outline ? each.outline_position : each.position,
                                           to_bytes(each.path), to_bytes(*each.contents)));
             }
             return files;
           },
           nb::arg("of_outline") = false)
      .def("view", show)
      .def("query", [](const State& self, size_t function, nb::args args) {
        Shelf empty;
        return call_unrecorded(*show(self), function, args, nb::dict(), empty);
      });
}

void bind_replay(nb::module_& m) {
  nb::class_<Replay>(m, "Replay")
      .def(nb::init<std::shared_ptr<Connection>>())
      .def_prop_ro("first_missing", [](Replay& self) { return to_bytes(self.shelf.first_missing); })
      .def("shelve", &Replay::shelve, nb::arg(), nb::arg().none(), nb::arg("noted"))
      .def("call",
           [](Replay& self, size_t function, nb::dict kwargs, nb::bytes record) {
             self.connection->resume();
             return call_unrecorded(*self.connection, function, nb::tuple(), kwargs, self.shelf,
                                    {record.c_str(), record.size()});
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
           [](Replay& self) { self.connection->journal.counters = self.connection->counters(); })
      .def("append_to_outline",
           [](Replay& self, nb::bytes record) {
             self.connection->journal.outline.append({record.c_str(), record.size()});
           })
      .def("append",
           [](Replay& self, nb::bytes calls) {
             self.connection->journal.calls.append({calls.c_str(), calls.size()});
           })
      .def("note_rendering",
           [](Replay& self, uint32_t argument_set, nb::bytes record) {
             self.connection->journal.note_rendering(argument_set, to_string(record));
           })
      .def("note_spans_resets",
           [](Replay& self, bool spans) { self.connection->journal.spans_resets = spans; })
      .def("note_caches_files",
           [](Replay& self, bool caches) { self.connection->journal.caches_files = caches; })
      .def("note_soft_body", [](Replay& self) { self.connection->journal.has_soft_bodies = true; });
}

}  // namespace
}  // namespace simsnap::bullet

NB_MODULE(_native, m) {
  using namespace simsnap::bullet;
  // Connections stay open until PyBullet's own exit handler, which runs after the leak check.
  nb::set_leak_warnings(false);
  bind_effects(m);
  bind_connection(m);
  bind_state(m);
  bind_replay(m);
  m.def("install", install);
  m.def("spare_connection", [] { return std::make_shared<Connection>(); });
  m.def("symbols", symbols);
  m.def("string_size", string_size);
  m.def("set_server_offset", [](size_t offset) { Logs::server_offset = offset; });
  m.def("remote_resets", [] { return remote_resets; });
  m.def("begin_restore", Connection::begin_restore);
  m.def("connections", [] { return Connection::all(); });
  m.def("open_ids", [] {
    std::vector<int> ids;
    for (int id = 0; id < most_clients; ++id) {
      if (client_with_id(id)) ids.push_back(id);
    }
    return ids;
  });
  m.def("function_names", [] {
    nb::list names;
    for (size_t i = 0; i < function_count(); ++i) names.append(function_name(i));
    return names;
  });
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
