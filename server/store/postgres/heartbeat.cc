#include "server/store/postgres/heartbeat.h"

#include <pthread.h>
#include <spdlog/spdlog.h>

#include <algorithm>
#include <cstdlib>
#include <tuple>

#include "base/digest.h"
#include "base/files.h"
#include "base/poll.h"
#include "base/sleep.h"
#include "base/text.h"

namespace poold::postgres {
namespace {

using namespace std::chrono_literals;

constexpr int kRenewalsPerLease = 30;

std::uint64_t microseconds_in(Duration duration) { return duration / 1us; }

Deadline last_moment_for_jobs(Deadline renewed, Duration lease) {
  return renewed + lease - Heartbeat::patience(lease);
}

}  // namespace

Heartbeat::Heartbeat(Membership membership)
    : membership_(std::move(membership)),
      run_(random_hex(16)),
      db_(membership_.url, patience(membership_.lease), [this] {
        if (Deadline::clock::now() >= give_up_at_)
          throw Failure(store_unavailable("it does not answer"));
      }) {
  join();
  thread_ = std::jthread([this](const std::stop_token& stop) { run(stop); });
}

// A name whose lease is being renewed is in use. One whose lease merely lasts is waited for.
void Heartbeat::join() {
  for (std::uint64_t first_expiry = 0;; std::this_thread::sleep_for(100ms)) {
    const Deadline sent = Deadline::clock::now();
    give_up_at_ = sent + membership_.lease;
    db_.queue("LISTEN poold");
    db_.queue("DELETE FROM nodes WHERE expires < now() - interval '7 days'");
    if (db_.integer(R"(
            INSERT INTO nodes VALUES ($1, $2, $3, clock_timestamp() + $4 * interval '1 microsecond')
            ON CONFLICT (name) DO UPDATE SET home = $2, run = $3, expires = excluded.expires
              WHERE nodes.home = $2 OR nodes.expires <= clock_timestamp() RETURNING 1)",
                    membership_.node, membership_.home, run_,
                    microseconds_in(membership_.lease)) == 1) {
      return note_renewal(sent);
    }
    const std::uint64_t expiry =
        db_.integer("SELECT (extract(epoch FROM expires) * 1000)::int8 FROM nodes WHERE name = $1",
                    membership_.node);
    if (first_expiry == 0) {
      spdlog::warn("waiting for the lease of the last node {} to end", in_quotes(membership_.node));
      first_expiry = expiry;
    }
    if (expiry > first_expiry) {
      throw Failure(
          invalid_argument("another daemon is running as the node " + in_quotes(membership_.node) +
                           "; give this one a name of its own, with node in its config file"));
    }
  }
}

void Heartbeat::run(const std::stop_token& stop) {
  pthread_setname_np(pthread_self(), "heartbeat");
  FileDescriptor stopped;
  FileDescriptor running;
  std::tie(stopped, running) = make_pipe();
  const std::stop_callback wake(stop, [&running] { running = {}; });
  while (!stop.stop_requested()) {
    const Result<> beaten = attempt([&] {
      db_.afresh_if_stale([&] {
        renew();
        end_stalled_turn();
        listen_until(deadline_after(membership_.lease / kRenewalsPerLease), stop, stopped.get());
      });
    });
    if (beaten) continue;
    set_trouble(beaten.error());
    sleep_unless_stopped(200ms, stop);
  }
  give_up_at_ = deadline_after(1s);
  if (!db_.is_open()) return;
  std::ignore = attempt([this] {
    db_.query("UPDATE nodes SET expires = now(), run = '' WHERE name = $1 AND run = $2",
              membership_.node, run_);
  });
}

void Heartbeat::renew() {
  const Deadline sent = Deadline::clock::now();
  give_up_at_ = sent + patience(membership_.lease);
  if (!db_.is_open()) db_.queue("LISTEN poold");
  if (db_.integer(R"(UPDATE nodes SET expires = clock_timestamp() + $3 * interval '1 microsecond'
                     WHERE name = $1 AND run = $2 RETURNING 1)",
                  membership_.node, run_, microseconds_in(membership_.lease)) == 0) {
    throw Failure(make_error(v1::ERROR_REASON_INTERNAL,
                             "another daemon has taken the name " + in_quotes(membership_.node)));
  }
  note_renewal(sent);
  set_trouble({});
}

void Heartbeat::note_renewal(Deadline sent) {
  const MutexLock lock(mutex_);
  if (Deadline::clock::now() >= renewed_ + membership_.lease / 2) ++term_;
  renewed_ = sent;
  if (watcher_.renewed) watcher_.renewed(last_moment_for_jobs(renewed_, membership_.lease));
}

// A node that freezes or is cut off in its turn would keep all the others waiting. With its session
// ended, it can write nothing more until it has heard the news.
void Heartbeat::end_stalled_turn() {
  Rows ended = db_.query(R"(
      SELECT pg_terminate_backend(pid) FROM pg_stat_activity
      WHERE wait_event_type = 'Client'
        AND state_change < clock_timestamp() - $1 * interval '1 microsecond'
        AND pid = ANY(ARRAY(SELECT unnest(pg_blocking_pids(pid)) FROM pg_stat_activity
                            WHERE datname = current_database() AND usename = session_user
                              AND application_name = current_setting('application_name')
                              AND wait_event = 'advisory'))
        AND usename = session_user)",
                         microseconds_in(patience(membership_.lease)));
  if (ended.next()) spdlog::warn("ended the turn of a node that kept the others waiting");
}

void Heartbeat::listen_until(Deadline time, const std::stop_token& stop, int stopped) {
  while (Deadline::clock::now() < time && !stop.stop_requested()) {
    const auto is_news = [this](const std::string& version) {
      return std::strtoull(version.c_str(), nullptr, 10) > heard_;
    };
    if (std::ranges::any_of(db_.notifications(), is_news)) {
      const MutexLock lock(mutex_);
      if (watcher_.wants_turn) watcher_.wants_turn();
    }
    std::array events{readable(db_.descriptor()), readable(stopped)};
    poll_until(events, time);
  }
}

void Heartbeat::set_trouble(std::optional<Error> trouble) {
  const MutexLock lock(mutex_);
  const bool is_change = trouble.has_value() != trouble_.has_value();
  trouble_ = std::move(trouble);
  if (is_change && watcher_.wants_turn) watcher_.wants_turn();
}

void Heartbeat::check() const {
  const MutexLock lock(mutex_);
  if (trouble_) throw Failure(*trouble_);
}

std::uint64_t Heartbeat::term() const {
  const MutexLock lock(mutex_);
  return Deadline::clock::now() < renewed_ + membership_.lease / 2 ? term_ : 0;
}

void Heartbeat::watch(SharedStore::Watcher watcher) {
  const MutexLock lock(mutex_);
  watcher_ = std::move(watcher);
  if (watcher_.renewed) watcher_.renewed(last_moment_for_jobs(renewed_, membership_.lease));
}

}  // namespace poold::postgres
