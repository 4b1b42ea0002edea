#include "support/scratch_host.h"

#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <stdexcept>

#include "base/files.h"
#include "base/paths.h"

namespace nodesteward {

namespace fs = std::filesystem;

ScratchHost::ScratchHost() : root_(fs::canonical(fs::temp_directory_path()) / "nodesteward-test-XXXXXX") {
  if (::mkdtemp(root_.data()) == nullptr) throw std::runtime_error("cannot make " + root_);
}

ScratchHost::~ScratchHost() {
  std::error_code ignored;
  fs::remove_all(root_, ignored);
}

void ScratchHost::write(const std::string& path, const std::string& content) const {
  make_folder(parent_path(path));
  std::ofstream(at(path)) << content;
}

std::string ScratchHost::read(const std::string& path) const { return read_file(at(path), 1U << 24U).value(); }

void ScratchHost::link(const std::string& path, const std::string& target) const {
  make_folder(parent_path(path));
  fs::create_symlink(target, at(path));
}

void ScratchHost::make_folder(const std::string& path) const { fs::create_directories(at(path)); }

void ScratchHost::remove(const std::string& path) const { fs::remove_all(at(path)); }

}  // namespace nodesteward
