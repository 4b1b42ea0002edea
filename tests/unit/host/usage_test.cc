#include "host/usage.h"

#include <gtest/gtest.h>

#include "support/scratch_host.h"

namespace nodesteward::host {
namespace {

using namespace std::chrono_literals;

TEST(UsageSampler, GivesTheMeanBetweenTwoReadings) {
  const ScratchHost host;
  const auto set_ticks = [&](const std::string& ticks) {
    host.write("/proc/stat", "cpu  " + ticks + "\ncpu0 1\ncpu1 1\nintr 5\n");
  };
  UsageSampler sampler(host.root());
  EXPECT_EQ(sampler.sample(Time()).error().message, "read /proc/stat: No such file or directory");

  host.write("/proc/meminfo", "MemTotal:       1000 kB\nMemFree:  1 kB\nMemAvailable:    750 kB\n");
  set_ticks("100 0 100 1000 0 0 0 0 0 0");
  EXPECT_FALSE(sampler.sample(Time()).value());
  // 300 of 1,200 ticks on two CPUs. Waiting for a disk is idle, and guests' time is not counted twice.
  set_ticks("200 50 200 1800 100 10 20 20 99 0");
  const auto usage = sampler.sample(Time() + 6s).value().value_or(Usage());
  EXPECT_EQ(std::tuple(usage.millicores, usage.memory_bytes, usage.window), std::tuple(500, 256'000, 6s));
  EXPECT_FALSE(sampler.sample(Time() + 6s).value());
}

TEST(UsageSampler, CanLeaveCpusOut) {
  const ScratchHost host;
  host.write("/proc/meminfo", "MemTotal: 1 kB\nMemAvailable: 1 kB\n");
  UsageSampler sampler(host.root());
  const auto sample = [&](const std::string& n, const CpuSet& cpus) {
    host.write("/proc/stat", "cpu  1 0 0 1 0 0 0 0\ncpu0 0 0 0 " + n + " 0 0 0 0\ncpu1 " + n +
                                 " 0 0 0 0 0 0 0\ncpu10 " + n + " 0 0 " + n + " 0 0 0 0\n");
    return sampler.sample(Time(), cpus).value().value_or(Usage{-1}).millicores;
  };
  sample("100", {1});
  EXPECT_EQ(sample("200", {1}), 1000);
  EXPECT_EQ(sample("300", {0, 1}), -1);
  EXPECT_EQ(sample("400", {0, 1}), 1000);
}

}  // namespace
}  // namespace nodesteward::host
