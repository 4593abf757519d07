// Handler calls in the engine, where workers and the writer race for idempotent ones.

#include <latch>
#include <random>

#include "tests/server/engine_fixture.h"

namespace poold {
namespace {

using enum v1::JobState;

class CallTest : public EngineTest, public testing::WithParamInterface<bool> {
 protected:
  void start_with(HandlerFunction function, const std::string& keys = {}) {
    handlers_ = {{.name = "test", .function = std::move(function), .idempotent = GetParam()}};
    start("", "handlers.test = {" + keys + "}");
  }

  Submitted call(std::string payload, const std::string& handler = "test") {
    v1::JobSpec spec;
    spec.mutable_handler()->set_name(handler);
    spec.mutable_handler()->set_payload(std::move(payload));
    return submit(std::move(spec));
  }

  static constexpr std::size_t kJobs = 2000;
  std::array<std::atomic<int>, kJobs> runs_{};
  const HandlerFunction counting_ = [this](std::string_view payload, const std::stop_token&) {
    ++runs_.at(std::stoul(std::string(payload)));
    return std::string(payload);
  };
};

TEST_P(CallTest, NoCallStartsBeforeItsAcceptanceIsOnDisk) {
  start_with(counting_);
  store_.full = true;
  EXPECT_FALSE(call("0").verdict.get());
  store_.full = false;
  EXPECT_EQ(job_of(call("1").outcome).result(), "1");
  engine_.reset();
  EXPECT_EQ(runs_[0], 0);
}

TEST_P(CallTest, ACallThatIsReportedNeverToHaveRunHasNot) {
  start_with(counting_, "core_size = 3");
  std::mt19937 random(1);
  std::vector<Submitted> calls;
  for (std::size_t number = 0; number < kJobs; ++number) {
    calls.push_back(call(std::to_string(number)));
    if (random() % 4 == 0) engine_->cancel(number + 1 - random() % 3, caller_, [](const auto&) {});
    if (random() % 100 == 0) calls.back().verdict.wait();
  }
  engine_->shutdown_now(false, [](const auto&) {});
  for (std::size_t number = 0; number < kJobs; ++number) {
    const v1::Job job = job_of(calls[number].outcome);
    ASSERT_EQ(job.attempts(), runs_[number]) << job.DebugString();
    ASSERT_EQ(job.result(), job.state() == JOB_STATE_SUCCEEDED ? std::to_string(number) : "");
  }
}

TEST_P(CallTest, ATimeoutStopsTheTokenAndDecidesTheStateWhateverIsReturned) {
  start_with(
      [](std::string_view, const std::stop_token& stop) {
        std::latch stopped(1);
        const std::stop_callback wake(stop, [&stopped] { stopped.count_down(); });
        stopped.wait();
        return "half a result";
      },
      "timeout = '10ms'");
  const v1::Job job = job_of(call("").outcome);
  EXPECT_EQ(job.state(), JOB_STATE_TIMED_OUT);
  EXPECT_EQ(job.result(), "");
}

TEST_P(CallTest, WhateverAFunctionThrowsCostsOneJob) {
  start_with([](std::string_view payload, const std::stop_token&) {
    if (payload.empty()) throw 1;  // NOLINT(*-exception-baseclass)
    return std::to_string(std::stoi(std::string(payload)));
  });
  EXPECT_EQ(job_of(call("").outcome).state(), JOB_STATE_FAILED);
  EXPECT_EQ(job_of(call("x").outcome).error(), "stoi");
  EXPECT_EQ(job_of(call("07").outcome).result(), "7");
}

TEST_P(CallTest, ResidentsKeepEachResultApartThroughCancelsReplacementsAndReloads) {
  const auto config = [](int version) {
    return std::string("[handlers.sh]\ncore_size = 3\nmax_jobs = 7\nidempotent = ") +
           (GetParam() ? "true" : "false") + "\nenv.VERSION = '" + std::to_string(version) + R"('
      command = ['sh', '-c', 'echo ready >&3; while read -r job _ <&3; do printf "%s ok %s\n%s" $job ${#job} $job >&3; done'])";
  };
  start("", config(0));
  std::vector<Submitted> calls;
  for (int number = 1; number <= 300; ++number) {
    calls.push_back(call("", "sh"));
    if (number % 11 == 0) engine_->cancel(number - 1, caller_, [](const auto&) {});
    if (number % 50 != 0) continue;
    calls[number - 20].outcome.wait();
    engine_->reconfigure(parse_config(config(number), directory_.path() / "poold.toml").value());
  }
  for (const Submitted& each : calls) {
    const v1::Job job = job_of(each.outcome);
    if (job.id() % 11 == 10 && job.state() == JOB_STATE_CANCELLED) continue;
    ASSERT_EQ(job.result(), std::to_string(job.id())) << job.error();
  }
}

INSTANTIATE_TEST_SUITE_P(IdempotentOrNot, CallTest, testing::Bool());

}  // namespace
}  // namespace poold
