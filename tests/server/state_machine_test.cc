// Random sequences of calls, restarts and full disks, against what must hold whatever they are.

#include <map>
#include <random>
#include <set>

#include "tests/server/engine_fixture.h"

namespace poold {
namespace {

using enum v1::JobState;

class StateMachineTest : public EngineTest, public testing::WithParamInterface<unsigned> {
 protected:
  void restart() {
    const std::array policies{"abort", "discard", "discard-oldest", "caller-runs"};
    engine_.reset();
    start("core_size = 1, max_size = 2, queue_capacity = 3, rejection = '" +
          std::string(policies[random_() % 4]) + "'");
  }

  void take_a_step() {
    const std::array scripts{"true", "false", "sleep 0.002", "kill -KILL $$"};
    const std::size_t script = random_() % scripts.size();
    switch (random_() % 16) {
      case 0: restart(); break;
      case 1:
        engine_->shutdown_now(false, [](const auto&) {});
        restart();
        break;
      case 2:
        store_.full = true;
        submissions_.push_back(submit("echo $POOLD_JOB_ID >> log"));
        stats();
        store_.full = false;
        break;
      case 3:
        engine_->cancel(1 + random_() % (1 + store_.last_id()), caller_, [](const auto&) {});
        break;
      case 4:
        if (!submissions_.empty()) engine_->leave(submissions_.back().subscriber);
        break;
      case 5:
      case 6: stats(); break;  // Lets the engine catch up.
      default:
        submissions_.push_back(submit(std::string("echo $POOLD_JOB_ID >> log; ") + scripts[script],
                                      random_() % 4 == 0 ? std::to_string(script) : "",
                                      random_() % 2 == 0));
    }
  }

  // What the store says now must follow from what it said before.
  void expect_only_progress() {
    const v1::ListJobsResponse all = store_.list({}, {});
    for (const v1::Job& job : all.jobs()) {
      v1::JobState& before = seen_[job.id()];
      ASSERT_TRUE(is_final(before) ? job.state() == before : job.state() >= before) << job.id();
      before = job.state();
    }
    ASSERT_EQ(seen_.size(), all.jobs_size());
  }

  std::mt19937 random_{GetParam()};
  std::vector<Submitted> submissions_;
  std::map<std::uint64_t, v1::JobState> seen_;
};

TEST_P(StateMachineTest, EveryAcceptedJobGoesForwardsToOneFinalStateAndRunsAtMostOnce) {
  restart();
  for (int step = 0; step < 150; ++step) {
    take_a_step();
    ASSERT_NO_FATAL_FAILURE(expect_only_progress());
  }
  engine_->shutdown(false);
  ASSERT_TRUE(eventually([this] { return stats().run_state() == v1::RUN_STATE_TERMINATED; }));
  engine_.reset();
  expect_only_progress();

  std::istringstream lines(log());
  const std::multiset<std::uint64_t> runs{std::istream_iterator<std::uint64_t>(lines), {}};
  for (const auto& [id, state] : seen_) {
    EXPECT_TRUE(is_final(state)) << id;
    EXPECT_LE(runs.count(id), state == JOB_STATE_DISCARDED || state == JOB_STATE_DRAINED ? 0 : 1)
        << id;
    EXPECT_TRUE(runs.contains(id) || (state != JOB_STATE_SUCCEEDED && state != JOB_STATE_FAILED))
        << id;
  }
  for (const Submitted& submission : submissions_) {
    if (is_ready(submission.verdict) && submission.verdict.get()) {
      EXPECT_TRUE(seen_.contains(job_of(submission.verdict).id()));
    }
    if (is_ready(submission.outcome) && submission.outcome.get()) {
      EXPECT_EQ(job_of(submission.outcome).state(), seen_[job_of(submission.outcome).id()]);
    }
  }
}

INSTANTIATE_TEST_SUITE_P(Seeds, StateMachineTest, testing::Range(1U, 21U));

}  // namespace
}  // namespace poold
