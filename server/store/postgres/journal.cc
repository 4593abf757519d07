#include "server/store/postgres/journal.h"

#include <algorithm>
#include <unordered_map>
#include <utility>

#include "base/job_spec.h"
#include "base/random.h"
#include "server/store/records.h"

namespace poold::postgres {
namespace {

// A row stays for at least this long. A node that has been away for longer starts over.
constexpr std::chrono::seconds kKeptFor{5};
// Few rows go at a time, since the other nodes wait for that.
constexpr std::chrono::milliseconds kBetweenTrims{100};

shared::JournalEntry entry_for(const Changes& changes) {
  shared::JournalEntry entry;
  entry.set_settings_changed(changes.touch_settings());
  std::unordered_map<const Environment*, std::uint32_t> environments{{nullptr, 0}};
  for (const auto& [job, is_new, output] : changes.jobs) {
    shared::JobChange& change = *entry.add_jobs();
    job->status.SerializeToString(change.mutable_status());
    if (output != nullptr && (*output)[0].size() + (*output)[1].size() <= kMostBytesInNews) {
      change.set_has_output(true);
      change.set_stdout_data((*output)[0]);
      change.set_stderr_data((*output)[1]);
    }
    if (!is_new) continue;
    change.set_spec(job->encoded_spec);
    change.set_caller(job->caller);
    change.set_input_bytes(job->input.size());
    if (job->input.size() <= kMostBytesInNews) change.set_input(job->input);
    const auto [known, is_first] =
        environments.emplace(job->environment.get(), environments.size());
    if (is_first) entry.add_environments(job->environment->block());
    change.set_environment(known->second);
  }
  return entry;
}

// Gathers entries, and keeps one piece of news for each job.
class Digest {
 public:
  void add(shared::JournalEntry entry) {
    news_.settings_changed |= entry.settings_changed();
    std::vector<std::shared_ptr<const Environment>> environments{nullptr};
    for (std::string& block : *entry.mutable_environments())
      environments.push_back(Environment::intern(std::move(block)));
    for (shared::JobChange& change : *entry.mutable_jobs()) {
      News::OfJob& latest = news_.jobs.emplace_back();
      if (change.spec().empty()) {
        hear_status(parse_record<v1::Job>(change.status()), latest.job);
      } else {
        latest.job = job_from(change.status(), change.spec(), change.caller());
        latest.job.environment = environments.at(change.environment());
        latest.job.input = std::move(*change.mutable_input());
        latest.job.absent_input_bytes = change.input_bytes() - latest.job.input.size();
      }
      if (change.has_output()) latest.output = {change.stdout_data(), change.stderr_data()};
      places_[latest.job.status.id()] = news_.jobs.size() - 1;
    }
  }

  News take() {
    std::erase_if(news_.jobs, [](const News::OfJob& old) { return old.job.status.id() == 0; });
    return std::move(news_);
  }

 private:
  void hear_status(v1::Job status, StoredJob& job) {
    if (const auto earlier = places_.find(status.id()); earlier != places_.end())
      std::swap(job, news_.jobs[earlier->second].job);
    job.status = std::move(status);
  }

  News news_;
  std::unordered_map<std::uint64_t, std::size_t> places_;
};

Totals totals_in(const Rows& row) {
  return {.version = row.integer(0),
          .stamp = row.integer(1),
          .last_id = row.integer(2),
          .last_sequence = row.integer(3),
          .history = {.jobs = row.integer(4),
                      .bytes = row.integer(5),
                      .uptime = Duration(row.integer(6)),
                      .expired_until = static_cast<std::int64_t>(row.integer(7)),
                      .highest_expired_id = row.integer(8)}};
}

}  // namespace

// The first row is the last that this node knows, to show that the two still have one history.
News Journal::catch_up(Connection& db) {
  Rows rows = db.query(R"(
      SELECT version, stamp, last_id, last_sequence, jobs, bytes, uptime, expired_until,
             highest_expired_id, CASE WHEN version > $1 AND $2 = 0 THEN entry END
      FROM journal WHERE version >= $1 ORDER BY version)",
                       totals_.version, starts_over_ ? 1U : 0U);
  if (!rows.next() || (rows.integer(0) == totals_.version && rows.integer(1) != totals_.stamp)) {
    throw Failure(make_error(v1::ERROR_REASON_INTERNAL,
                             "the database has lost commits, as after a restore from a backup"));
  }
  starts_over_ |= rows.integer(0) != totals_.version;
  Digest digest;
  do {
    if (!starts_over_) digest.add(parse_record<shared::JournalEntry>(rows.bytes(9)));
    totals_ = totals_in(rows);
  } while (rows.next());
  News news = digest.take();
  news.starts_over = std::exchange(starts_over_, false);
  return news;
}

void Journal::append(Connection& db, const Changes& changes, Totals& after) {
  after.version = totals_.version + 1;
  after.stamp = random_number();
  const History& history = after.history;
  db.queue(R"(WITH added AS (INSERT INTO journal VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10))
              SELECT pg_notify('poold', $1::text))",
           after.version, after.stamp, after.last_id, after.last_sequence, history.jobs,
           history.bytes, history.uptime.count(), history.expired_until, history.highest_expired_id,
           entry_for(changes).SerializeAsString());
  while (!expiries_.empty() && expiries_.begin()->first <= Deadline::clock::now())
    trims_to_ = expiries_.extract(expiries_.begin()).mapped();
  // With a lower bound, it need not pass the rows that wait to be vacuumed.
  if (trims_to_ > trimmed_to_)
    db.queue("DELETE FROM journal WHERE version >= $1 AND version < $2", trimmed_to_, trims_to_);
}

void Journal::confirm(const Totals& after) {
  totals_ = after;
  trimmed_to_ = trims_to_;
  if (const Deadline expiry = deadline_after(kKeptFor);
      expiries_.empty() || expiry >= expiries_.rbegin()->first + kBetweenTrims) {
    expiries_.emplace(expiry, totals_.version);
  }
}

}  // namespace poold::postgres
