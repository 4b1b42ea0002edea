// The files behind a History: our records of a resource's IDs and held nodes, and the kubelet's checkpoint. All of
// these may block.
#pragma once

#include <string>
#include <vector>

#include "base/error.h"
#include "devices/history.h"

namespace nodesteward::devices {

std::string encode_id_record(const IdRecord& record);
Result<IdRecord> decode_id_record(const std::string& text);

// Adds the record to each history that has none, the held nodes, and what the checkpoint says that pods hold of any
// resource. Returns a warning for each file that it had to do without.
std::vector<std::string> read_histories(const Config& config, const std::string& plugin_directory,
                                        const std::string& cdi_directory, Histories& histories);

// Does nothing if the file is up to date, or if the kubelet has not made its folder yet.
Result<> save_id_record(const std::string& plugin_directory, const std::string& resource, const IdRecord& record);

// Removes the file if there are none.
Result<> save_held_nodes(const std::string& cdi_directory, const std::string& resource, const HeldNodes& nodes);

}  // namespace nodesteward::devices
