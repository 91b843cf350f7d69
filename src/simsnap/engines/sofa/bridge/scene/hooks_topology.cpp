#include "hooks.hpp"
namespace simsnap {
void archive_topology(Base&, Archive&) {}

}
