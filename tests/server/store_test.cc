#include "server/store/sqlite/store.h"

#include <gmock/gmock.h>

#include "server/store/sqlite/connection.h"
#include "tests/support/temporary_directory.h"

namespace poold {
namespace {

using testing::ElementsAre;

class StoreTest : public testing::Test {
 protected:
  static StoredJob job_with(std::uint64_t id, v1::JobState state, const std::string& key = {}) {
    StoredJob job;
    job.status.set_id(id);
    job.status.set_state(state);
    v1::JobSpec spec;
    spec.set_pool("default");
    spec.set_idempotency_key(key);
    job.set_spec(spec);
    job.caller = "ann";
    return job;
  }

  Result<> add(const std::vector<StoredJob>& jobs) {
    Changes changes;
    for (const StoredJob& job : jobs) changes.jobs.push_back({.job = &job, .is_new = true});
    return store_->commit(changes);
  }

  void update(const StoredJob& job) {
    Changes changes;
    changes.jobs = {{.job = &job}};
    store_->commit(changes).value();
  }

  TemporaryDirectory directory_;
  std::filesystem::path file_ = directory_.path() / "poold.db";
  std::unique_ptr<Store> store_ = open_sqlite_store(file_);
};

TEST_F(StoreTest, UnfinishedJobsComeBackWholeAndInOrder) {
  std::vector jobs{job_with(1, v1::JOB_STATE_RUNNING), job_with(2, v1::JOB_STATE_FAILED),
                   job_with(3, v1::JOB_STATE_QUEUED)};
  jobs[0].environment = Environment::intern(Environment::join({{"A", "1"}}));
  jobs[0].input = std::string("\0\xFF", 2);
  add(jobs).value();
  store_.reset();
  store_ = open_sqlite_store(file_);

  std::vector<StoredJob> loaded;
  store_->for_each_unfinished([&](StoredJob job) { loaded.push_back(std::move(job)); });
  ASSERT_EQ(loaded.size(), 2);
  EXPECT_EQ(loaded[0].environment, jobs[0].environment);
  EXPECT_EQ(loaded[0].input, jobs[0].input);
  EXPECT_EQ(loaded[1].status.id(), 3);
  EXPECT_EQ(loaded[1].environment, nullptr);
  EXPECT_EQ(store_->last_id(), 3);
}

TEST_F(StoreTest, TheHistoryIsTheSameAfterARestartWhateverCameLast) {
  const auto expect_same_when_reopened = [this](std::uint64_t jobs) {
    const std::uint64_t bytes = store_->history().bytes;
    store_.reset();
    store_ = open_sqlite_store(file_);
    EXPECT_EQ(store_->history().jobs, jobs);
    EXPECT_EQ(store_->history().bytes, bytes);
  };
  add({job_with(1, v1::JOB_STATE_FAILED), job_with(2, v1::JOB_STATE_DRAINED)}).value();
  expect_same_when_reopened(1);
  StoredJob with_environment = job_with(3, v1::JOB_STATE_FAILED);
  with_environment.environment = Environment::intern(Environment::join({{"A", "1"}}));
  add({with_environment}).value();
  expect_same_when_reopened(2);
  Changes expiry;
  expiry.expired = {3};
  store_->commit(expiry).value();
  expect_same_when_reopened(1);
  add({job_with(4, v1::JOB_STATE_FAILED)}).value();
  expect_same_when_reopened(2);
}

TEST_F(StoreTest, ACommitThatFailsStoresNoneOfItsJobs) {
  EXPECT_FALSE(
      add({job_with(1, v1::JOB_STATE_QUEUED, "k"), job_with(2, v1::JOB_STATE_QUEUED, "k")}));
  EXPECT_TRUE(store_->list({}, {}).jobs().empty());
  EXPECT_TRUE(add({job_with(3, v1::JOB_STATE_QUEUED, "k")}));
}

TEST_F(StoreTest, AKeyIsItsCallersUntilItsJobIsDrainedOrDiscarded) {
  add({job_with(1, v1::JOB_STATE_QUEUED, "kept"), job_with(2, v1::JOB_STATE_QUEUED, "given up")})
      .value();
  update(job_with(1, v1::JOB_STATE_CANCELLED));
  update(job_with(2, v1::JOB_STATE_DRAINED));
  EXPECT_EQ(store_->find_key("ann", "kept"), 1);
  EXPECT_EQ(store_->find_key("bob", "kept"), std::nullopt);
  EXPECT_EQ(store_->find_key("ann", "given up"), std::nullopt);
}

TEST_F(StoreTest, LookingForAKeyThatIsMissingHidesNoOther) {
  add({job_with(1, v1::JOB_STATE_QUEUED, "b"), job_with(2, v1::JOB_STATE_QUEUED, "\xC3\xA9")})
      .value();
  for (const char* const missing : {"a", "c", "\xC3\xAA"}) {
    for (const auto& [key, id] : {std::pair{"b", 1}, {"\xC3\xA9", 2}}) {
      EXPECT_EQ(store_->find_key("ann", missing), std::nullopt);
      EXPECT_EQ(store_->find_key("ann", key), id);
    }
  }
  EXPECT_EQ(store_->find_key("ann", "c"), std::nullopt);
  add({job_with(3, v1::JOB_STATE_QUEUED, "d")}).value();
  EXPECT_EQ(store_->find_key("ann", "d"), 3);
}

TEST_F(StoreTest, PagesOfSeveralStatesMissNoJobAndRepeatNone) {
  using enum v1::JobState;
  std::vector<StoredJob> jobs;
  for (const v1::JobState state : {JOB_STATE_SUCCEEDED, JOB_STATE_LOST, JOB_STATE_RUNNING,
                                   JOB_STATE_QUEUED, JOB_STATE_LOST, JOB_STATE_SUCCEEDED}) {
    jobs.push_back(job_with(jobs.size() + 1, state));
  }
  add(jobs).value();

  v1::ListJobsRequest request;
  for (const v1::JobState state : {JOB_STATE_LOST, JOB_STATE_SUCCEEDED, JOB_STATE_QUEUED})
    request.add_states(state);
  request.set_page_size(2);
  std::vector<std::uint64_t> ids;
  do {
    const v1::ListJobsResponse page = store_->list(request, {});
    for (const v1::Job& job : page.jobs()) ids.push_back(job.id());
    request.set_before_id(page.next_before_id());
  } while (request.before_id() != 0);
  EXPECT_THAT(ids, ElementsAre(6, 5, 4, 2, 1));
}

TEST_F(StoreTest, AnotherProgramsDatabaseIsRefused) {
  const std::filesystem::path other = directory_.path() / "other.db";
  sqlite::Connection(other, sqlite::Connection::Access::kWrite).script("CREATE TABLE mine (x)");
  EXPECT_THAT([&] { open_sqlite_store(other); },
              testing::ThrowsMessage<Failure>(testing::HasSubstr("not a poold store")));
}

}  // namespace
}  // namespace poold
