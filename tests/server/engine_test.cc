#include <random>
#include <set>

#include "tests/server/engine_fixture.h"

namespace poold {
namespace {

using enum v1::JobState;

TEST_F(EngineTest, NothingIsAcknowledgedOrRunBeforeItsCommit) {
  start("core_size = 1");
  store_.stalled = true;
  const Submitted job = submit("printf a >> log");
  ASSERT_TRUE(eventually([this] { return store_.commits_begun == 1; }));
  EXPECT_FALSE(is_ready(job.verdict));
  store_.full = true;
  store_.stalled = false;
  EXPECT_EQ(job.verdict.get().error().reason(), v1::ERROR_REASON_DISK_FULL);

  store_.full = false;
  EXPECT_EQ(job_of(submit("printf b >> log").outcome).state(), JOB_STATE_SUCCEEDED);
  EXPECT_EQ(log(), "b");
}

TEST_F(EngineTest, WhatArrivesDuringACommitSharesTheNext) {
  start("core_size = 1");
  occupy();
  const int before = store_.commits_begun;
  store_.stalled = true;
  std::vector jobs{submit("true")};
  ASSERT_TRUE(eventually([&] { return store_.commits_begun == before + 1; }));
  while (jobs.size() < 50) jobs.push_back(submit("true"));
  store_.stalled = false;
  for (const Submitted& job : jobs) EXPECT_TRUE(job.verdict.get());
  EXPECT_EQ(store_.commits_begun, before + 2);
}

TEST_F(EngineTest, AFailedCommitFreesTheKeyAndPutsTheEvictedJobBackInItsPlace) {
  start("core_size = 1, queue_capacity = 2, rejection = 'discard-oldest'");
  occupy();
  const Submitted oldest = submit("printf a >> log");
  const Submitted second = submit("printf b >> log");
  second.verdict.wait();
  store_.full = true;
  EXPECT_FALSE(submit("printf c >> log", "key").verdict.get());
  EXPECT_EQ(stats().queue_size(), 2);

  store_.full = false;
  open_gate();
  EXPECT_EQ(job_of(oldest.outcome).state(), JOB_STATE_SUCCEEDED);
  submit("printf d >> log", "key").outcome.wait();
  EXPECT_EQ(log(), "abd");
}

TEST_F(EngineTest, AnOutcomeAndTheNextStartWaitUntilTheyCanBeStored) {
  start("core_size = 1");
  const Submitted first = occupy();
  const Submitted next = submit("printf a >> log", "key");
  next.verdict.wait();
  const int before = store_.commits_begun;
  store_.full = true;
  open_gate();
  ASSERT_TRUE(eventually([&] { return store_.commits_begun >= before + 2; }));
  EXPECT_FALSE(is_ready(first.outcome));
  EXPECT_EQ(job_of(submit("printf a >> log", "key").verdict).state(), JOB_STATE_QUEUED);
  EXPECT_EQ(log(), "");

  store_.full = false;
  EXPECT_EQ(job_of(first.outcome).state(), JOB_STATE_SUCCEEDED);
  EXPECT_EQ(job_of(next.outcome).attempts(), 1);
  EXPECT_EQ(log(), "a");
}

TEST_F(EngineTest, AResizeThatCannotBeStoredIsUndone) {
  start("core_size = 1");
  v1::UpdatePoolRequest request;
  request.mutable_settings()->set_max_size(5);
  store_.full = true;
  EXPECT_FALSE(update_pool(request));
  store_.full = false;
  EXPECT_EQ(stats().max_size(), 1);
}

TEST_F(EngineTest, AResendOfAWaitingJobTakesOverItsPlaceInLine) {
  start("core_size = 1, queue_capacity = 0");
  occupy();
  const Submitted original = submit("printf a >> log", "key", true);
  const Submitted later = submit("printf b >> log", "", true);
  const Submitted resent = submit("printf a >> log", "key", true);
  engine_->leave(original.subscriber);
  EXPECT_EQ(stats().waiting_count(), 2);
  open_gate();
  later.outcome.wait();
  EXPECT_EQ(job_of(resent.outcome).id(), 2);
  EXPECT_EQ(log(), "ab");
}

TEST_F(EngineTest, UnderRacingCallsEachAcceptedJobEndsOnceAndRunsAtMostOnce) {
  start("core_size = 2, max_size = 4, queue_capacity = 3, rejection = 'discard-oldest'");
  const auto client = [this](unsigned seed) {
    std::mt19937 random(seed);
    std::vector<v1::Job> ended;
    for (int round = 0; round < 60; ++round) {
      const std::array jobs{submit("echo $POOLD_JOB_ID >> log", "", random() % 2 == 0),
                            submit("echo $POOLD_JOB_ID >> log", "", random() % 2 == 0)};
      if (random() % 4 == 0) cancel(job_of(jobs[1].verdict).id()).value();
      v1::UpdatePoolRequest resize;
      resize.mutable_settings()->set_max_size(2 + random() % 4);
      if (random() % 8 == 0) update_pool(resize).value();
      for (const Submitted& job : jobs) ended.push_back(job_of(job.outcome));
    }
    return ended;
  };
  std::vector<std::future<std::vector<v1::Job>>> clients;
  for (const unsigned seed : {1, 2, 3, 4})
    clients.push_back(std::async(std::launch::async, client, seed));
  std::vector<v1::Job> ended;
  for (auto& one : clients) std::ranges::move(one.get(), std::back_inserter(ended));

  std::istringstream lines(log());
  const std::multiset<std::uint64_t> runs{std::istream_iterator<std::uint64_t>(lines), {}};
  for (const v1::Job& job : ended) {
    EXPECT_LE(runs.count(job.id()), job.attempts());
    EXPECT_LE(job.attempts(), job.state() == JOB_STATE_DISCARDED ? 0 : 1);
    EXPECT_TRUE(job.state() != JOB_STATE_SUCCEEDED || runs.contains(job.id()));
    EXPECT_EQ(store_.load(job.id(), Store::Detail::kSummary).status.state(), job.state());
  }
  EXPECT_EQ(store_.last_id(), ended.size());
}

TEST(Transition, AFinalStateIsFinal) {
  v1::Job job;
  for (const v1::JobState state : {JOB_STATE_QUEUED, JOB_STATE_RUNNING, JOB_STATE_SUCCEEDED})
    transition(job, state, {});
  EXPECT_EQ(job.attempts(), 1);
  for (const v1::JobState state : {JOB_STATE_QUEUED, JOB_STATE_RUNNING, JOB_STATE_CANCELLED}) {
    EXPECT_THROW(transition(job, state, {}), std::logic_error);
  }
}

}  // namespace
}  // namespace poold
