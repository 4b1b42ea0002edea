#pragma once

#include <fmt/core.h>

#include <algorithm>
#include <string>
#include <vector>

namespace nodesteward::placement {

// `unknown` means that nothing we can judge is against it, but something is beyond us.
enum class Fit { no, unknown, yes };

// Collects what speaks against a node. Words are made only if they are wanted: a plan tries millions of pairs.
class Verdict {
 public:
  explicit Verdict(bool in_words) : in_words_(in_words) {}

  template <class... Args>
  void refuse(fmt::format_string<Args...> reason, Args&&... args) {
    fit_ = Fit::no;
    if (in_words_) reasons_.insert(reasons_.begin() + refusals_++, fmt::format(reason, std::forward<Args>(args)...));
  }
  template <class... Args>
  void doubt(fmt::format_string<Args...> reason, Args&&... args) {
    fit_ = std::min(fit_, Fit::unknown);
    if (in_words_) reasons_.push_back(fmt::format(reason, std::forward<Args>(args)...));
  }

  // What a judgement in its favour rests on.
  template <class... Args>
  void note(fmt::format_string<Args...> text, Args&&... args) {
    if (in_words_) notes_.push_back(fmt::format(text, std::forward<Args>(args)...));
  }

  bool in_words() const { return in_words_; }
  const std::vector<std::string>& notes() const { return notes_; }
  Fit fit() const { return fit_; }
  // Refusals come before doubts.
  const std::vector<std::string>& reasons() const { return reasons_; }
  // True once further checks could add nothing.
  bool is_settled() const { return fit_ == Fit::no && !in_words_; }

 private:
  bool in_words_;
  Fit fit_ = Fit::yes;
  std::vector<std::string> reasons_;
  std::vector<std::string> notes_;
  std::ptrdiff_t refusals_ = 0;
};

}  // namespace nodesteward::placement
