#pragma once

#include <string>

namespace nodesteward {

// A temporary folder that stands for a host's root. Paths are the host's, and parents are made as needed.
class ScratchHost {
 public:
  ScratchHost();
  ScratchHost(const ScratchHost&) = delete;
  ScratchHost& operator=(const ScratchHost&) = delete;
  ~ScratchHost();

  const std::string& root() const { return root_; }
  std::string at(const std::string& path) const { return root_ + path; }

  void write(const std::string& path, const std::string& content = "") const;
  std::string read(const std::string& path) const;
  void link(const std::string& path, const std::string& target) const;
  void make_folder(const std::string& path) const;
  void remove(const std::string& path) const;

 private:
  std::string root_;
};

}  // namespace nodesteward
