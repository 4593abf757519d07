// The store on a disk that keeps only what was synced, and whose writes and syncs can fail.

#include <gtest/gtest.h>
#include <sqlite3.h>

#include <climits>
#include <fstream>
#include <map>
#include <random>

#include "server/store/sqlite/store.h"
#include "tests/support/temporary_directory.h"

namespace poold {
namespace {

namespace fs = std::filesystem;

// While it exists, SQLite's default file system is this one, over the real one. It copies each
// file to `platter` as that is synced, so the platter is what a power cut would leave.
class FlakyDisk {
 public:
  FlakyDisk(fs::path platter, unsigned seed) : platter_(std::move(platter)), random_(seed) {
    disk = this;
    vfs_.zName = "flaky";
    vfs_.xOpen = open;
    sqlite3_vfs_register(&vfs_, /*makeDflt=*/1);
  }
  ~FlakyDisk() { sqlite3_vfs_unregister(&vfs_); }
  FlakyDisk(const FlakyDisk&) = delete;
  FlakyDisk& operator=(const FlakyDisk&) = delete;

  /// After this many more writes and syncs, they all give `error`, and the platter stays as it is.
  void fail_after(int operations, int error) {
    operations_left_ = operations;
    error_ = error;
  }

 private:
  static int open(sqlite3_vfs* /*vfs*/, const char* name, sqlite3_file* file, int flags,
                  int* opened) {
    const int code = disk->real_->xOpen(disk->real_, name, file, flags, opened);
    if (code != SQLITE_OK || (flags & (SQLITE_OPEN_MAIN_DB | SQLITE_OPEN_WAL)) == 0) return code;
    File& known =
        disk->files_[file] = {.path = name, .real = file->pMethods, .methods = *file->pMethods};
    known.methods.xWrite = write;
    known.methods.xSync = sync;
    file->pMethods = &known.methods;
    return code;
  }

  static int write(sqlite3_file* file, const void* data, int size, sqlite3_int64 offset) {
    if (disk->operations_left_-- <= 0) return disk->error_;
    const File& known = disk->files_.at(file);
    // Some writes reach the platter early, and some of those only in part.
    if (disk->random_() % 4 == 0) {
      std::fstream copy(disk->platter_ / known.path.filename(),
                        std::ios::in | std::ios::out | std::ios::binary);
      copy.seekp(offset).write(static_cast<const char*>(data),
                               size / static_cast<int>(1 + disk->random_() % 2));
    }
    return known.real->xWrite(file, data, size, offset);
  }

  static int sync(sqlite3_file* file, int /*flags*/) {
    if (disk->operations_left_-- <= 0) return SQLITE_IOERR_FSYNC;
    const fs::path& path = disk->files_.at(file).path;
    std::ofstream(disk->platter_ / path.filename(), std::ios::binary)
        << std::ifstream(path, std::ios::binary).rdbuf();
    return SQLITE_OK;
  }

  struct File {
    fs::path path;
    const sqlite3_io_methods* real;
    sqlite3_io_methods methods;
  };

  static inline FlakyDisk* disk = nullptr;
  sqlite3_vfs* const real_ = sqlite3_vfs_find(nullptr);
  sqlite3_vfs vfs_ = *real_;
  fs::path platter_;
  std::minstd_rand random_;
  std::map<sqlite3_file*, File> files_;
  int operations_left_ = INT_MAX;
  int error_ = SQLITE_OK;
};

// Commit number N adds job N, and finishes job N - 1 with some output.
Result<> commit_number(Store& store, std::uint64_t number) {
  std::array<StoredJob, 2> jobs;
  v1::JobSpec spec;
  spec.set_pool("default");
  Changes changes;
  for (const std::uint64_t back : {0, 1}) {
    jobs[back].status.set_id(number - back);
    jobs[back].status.set_state(back == 0 ? v1::JOB_STATE_RUNNING : v1::JOB_STATE_SUCCEEDED);
    jobs[back].set_spec(spec);
    jobs[back].caller = "ann";
  }
  jobs[1].status.set_stdout_bytes(5000);
  changes.jobs.push_back({.job = &jobs.front(), .is_new = true});
  const SmallOutput output{std::string(5000, 'x')};
  if (number > 1) changes.jobs.push_back({.job = &jobs.back(), .output = &output});
  return store.commit(changes);
}

void expect_whole_commits(const fs::path& file, std::uint64_t acknowledged) {
  const std::unique_ptr<Store> store = open_sqlite_store(file);
  const std::uint64_t last = store->last_id();
  ASSERT_TRUE(last == acknowledged || last == acknowledged + 1) << last << " for " << acknowledged;
  for (std::uint64_t id = 1; id <= last; ++id) {
    const v1::Job job = store->load(id, Store::Detail::kSummary).status;
    ASSERT_EQ(job.state(), id == last ? v1::JOB_STATE_RUNNING : v1::JOB_STATE_SUCCEEDED);
    ASSERT_EQ(store->small_output(id, job.attempts())[0].size(), job.stdout_bytes());
  }
}

TEST(PowerLoss, EveryAcknowledgedCommitSurvivesWholeWhereverThePowerOrTheDiskFails) {
  for (unsigned seed = 1; seed <= 60; ++seed) {
    SCOPED_TRACE(seed);
    const TemporaryDirectory cache;
    const TemporaryDirectory platter;
    std::uint64_t acknowledged = 0;
    {
      FlakyDisk disk(platter.path(), seed);
      const std::unique_ptr<Store> store = open_sqlite_store(cache.path() / "poold.db");
      // The last few get as far as a checkpoint, and into the log's second lap.
      disk.fail_after(static_cast<int>(seed < 55 ? seed * 3 : 1950 + (seed - 55) * 90),
                      SQLITE_IOERR_WRITE);
      Result<> committed;
      while ((committed = commit_number(*store, acknowledged + 1))) ++acknowledged;
      EXPECT_EQ(committed.error().reason(), v1::ERROR_REASON_INTERNAL);
    }
    expect_whole_commits(platter.path() / "poold.db", acknowledged);
    expect_whole_commits(cache.path() / "poold.db",
                         acknowledged);  // As after an exit, with no cut.
  }
}

TEST(PowerLoss, AFullDiskFailsOneCommitAndSpoilsNoOther) {
  const TemporaryDirectory cache;
  const TemporaryDirectory platter;
  {
    FlakyDisk disk(platter.path(), 1);
    const std::unique_ptr<Store> store = open_sqlite_store(cache.path() / "poold.db");
    for (int number = 1; number <= 8; ++number) {
      disk.fail_after(number - 1, SQLITE_FULL);
      EXPECT_EQ(commit_number(*store, number).error().reason(), v1::ERROR_REASON_DISK_FULL);
      disk.fail_after(INT_MAX, SQLITE_OK);
      ASSERT_TRUE(commit_number(*store, number));
    }
    EXPECT_EQ(store->history().jobs, 7);
  }
  expect_whole_commits(platter.path() / "poold.db", 8);
}

}  // namespace
}  // namespace poold
