// A command described as data, so that only app.cc has to compile the flag parser.
#pragma once

#include <expected>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "base/clock.h"

namespace nodesteward::cli {

enum class Exit { done = 0, failed = 1, bad_usage = 2 };

struct Flag {
  // "-o,--output", or a bare name for a positional argument.
  std::string names;
  std::string value_name;  // In brackets if the value may be left out, which gives an empty one.
  std::string help;
  // A switch, a single value, or one that may be repeated. It must outlive the command.
  std::variant<bool*, std::optional<std::string>*, std::vector<std::string>*> target;
  std::vector<std::string> choices{};
};

struct Command {
  std::string name;
  std::string summary;
  std::string examples;
  std::vector<Flag> flags;
  std::function<Exit()> run;
};

// These print on stderr.
void warn(std::string_view message);
Exit fail(std::string_view message);
Exit bad_usage(std::string_view message);

// Prints the error, if there is one.
std::expected<Duration, Exit> parse_interval(std::string_view flag, std::string_view text,
                                             Duration least = Duration(1));

Flag output_flag(std::optional<std::string>& value);

Command agent_command();
Command cache_command();
Command check_command();
Command cleanup_command();
Command completion_command();
Command controller_command();
Command devices_command();
Command doctor_command();
Command explain_command();
Command mockdev_command();
Command plan_command();
Command prestop_command();
Command replay_command();
Command status_command();

}  // namespace nodesteward::cli
