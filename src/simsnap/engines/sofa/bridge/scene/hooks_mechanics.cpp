#include "hooks.hpp"
namespace simsnap {
void archive_mechanics(Base&, Archive&) {}

}
