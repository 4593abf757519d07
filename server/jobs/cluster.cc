#include "server/jobs/cluster.h"

#include <spdlog/spdlog.h>

#include <tuple>
#include <utility>

namespace poold {
namespace {

using namespace std::chrono_literals;

// How stale one node's view may be of another's statistics, and of its jobs' output.
constexpr Duration kTick = 250ms;
constexpr Duration kLongestWaitForOthers = 2s;

}  // namespace

void Cluster::start() {
  parts_.store.watch({.wants_turn =
                          [this] {
                            if (!wants_turn_.exchange(true))
                              parts_.writer.post([this] { wants_turn_ = false; });
                          },
                      .renewed = [this](Deadline time) { parts_.launcher.kill_jobs_at(time); }});
  tick();
}

Result<> Cluster::begin_turn() {
  mind_lease();
  Result<> heard = attempt([this] { hear(parts_.store.begin_turn()); });
  note_reach(heard);
  return heard;
}

// Its clients are sent away as well, so that they can go to another node.
void Cluster::mind_lease() {
  const std::uint64_t former = std::exchange(term_, parts_.store.lease_term());
  if (former == term_) return;
  away_until_ = deadline_after(parts_.store.lease_length() / 2);
  if (former == 0) return;
  spdlog::error("this node could not renew its lease in time, and stops its jobs");
  in_touch_since_ = Deadline::clock::now();
  for (const JobPtr& job : parts_.ledger.running()) {
    if (!job->runs_here || !job->is_at_work) continue;
    parts_.supervisor.stop(job, v1::JOB_STATE_LOST, "its node lost its lease while it ran");
    job->stop.request_stop();  // It cannot wait for the commit.
  }
  const Error why = store_unavailable("its lease has run out");
  parts_.waiting_room.withdraw_all(nullptr, why);
  parts_.ledger.refuse_all(why);
}

bool Cluster::has_been_away() const { return !has_lease() || Deadline::clock::now() < away_until_; }

void Cluster::hear(News news) {
  try {
    if (news.starts_over || news.settings_changed || !parts_.ledger.check_store()) {
      parts_.pools.adopt(parts_.store.overrides());
      parts_.announce_tokens(parts_.store.tokens());
      parts_.roster.refresh();
      must_report_ = true;
    }
    if (news.starts_over) {
      parts_.mirror.recover();
    } else {
      parts_.mirror.hear(std::move(news.jobs));
    }
  } catch (const Failure&) {
    parts_.store.start_over();
    throw;
  }
}

void Cluster::note_reach(const Result<>& reached) {
  const bool had_reach = static_cast<bool>(parts_.ledger.check_store());
  if (reached && had_reach) return;
  parts_.ledger.set_outage(reached ? std::nullopt : std::optional(reached.error()));
  in_touch_since_ = Deadline::clock::now();
  if (!reached && !had_reach) return;
  if (reached) spdlog::info("the database is back");
  if (!reached) spdlog::error("{}", reached.error().message());
  parts_.announce_reach();
}

Result<> Cluster::end_turn() {
  parts_.uploads.contribute();
  Changes& changes = parts_.ledger.other_changes();
  if ((std::exchange(must_report_, false) || changes.touch_settings()) &&
      parts_.ledger.check_store()) {
    std::string report = parts_.roster.own_report().SerializeAsString();
    if (report != last_report_) changes.report = last_report_ = std::move(report);
  }
  Result<> committed = parts_.ledger.commit();
  parts_.store.end_turn();
  if (!committed) last_report_.clear();
  if (!committed && parts_.ledger.check_store()) note_reach(committed);
  return committed;
}

void Cluster::tick() {
  parts_.writer.post_at(deadline_after(kTick), [this] { tick(); });
  must_report_ = true;
  parts_.uploads.catch_up();
  if (!attempt([this] { parts_.roster.refresh(); })) return;
  // After an outage the others may have outcomes to record, and only be slower to come back.
  if (Deadline::clock::now() < in_touch_since_ + parts_.store.lease_length() / 6) return;
  parts_.supervisor.settle_orphans(
      [this](const std::string& node) { return !parts_.roster.is_up(node); });
}

void Cluster::when_all_have_heard(Task done) {
  parts_.writer.post([this, version = parts_.store.version(), done = std::move(done)]() mutable {
    std::ignore = attempt([this] { parts_.announce_tokens(parts_.store.tokens()); });
    await_others(version, deadline_after(kLongestWaitForOthers), std::move(done));
  });
}

void Cluster::await_others(std::uint64_t version, Deadline give_up_at, Task done) {
  if (!attempt([this] { parts_.roster.refresh(); }) || parts_.roster.all_have_heard(version) ||
      Deadline::clock::now() >= give_up_at) {
    return done();
  }
  parts_.writer.post_at(deadline_after(2ms), [=, this, done = std::move(done)]() mutable {
    await_others(version, give_up_at, std::move(done));
  });
}

}  // namespace poold
