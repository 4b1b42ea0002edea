#include "base/version.h"

namespace nodesteward {

std::string_view version() { return NODESTEWARD_VERSION; }

}  // namespace nodesteward
