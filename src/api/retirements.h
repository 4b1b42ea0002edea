// Which workers stay gone. A CacheWorkerSet and an AlluxioRuntime store this alike.
//
// `cache retire` adds to spec.retire, which re-applying a manifest that has a list of its own would overwrite. So what
// was retired by command is also noted in annotations, and such a name leaves only when a person takes it off the list.
#pragma once

#include <string>

#include "api/dependents.h"

namespace nodesteward::api {

struct Retirements {
  static Retirements decode(const Value& object, std::int64_t default_replicas);

  std::int64_t replicas = 0;
  Names listed{};
  Names skip_drain{};
  Names commanded{};  // In the list, and in no manifest.
  Names kept{};       // Commanded, and then wiped from the list by a manifest.
  Names in_manifest{};
  bool list_is_applied = false;  // A tool that applies manifests wrote the list last.

  Names effective() const;
  // With the annotations in step with the list.
  Retirements tidied() const;
  bool operator==(const Retirements&) const = default;
};

// A merge patch of what differs, for the version of the object that `meta` has.
std::string encode_retirements_patch(const Meta& meta, const Retirements& before, const Retirements& after);

}  // namespace nodesteward::api
