// Plays scenarios on the pool, and prints its state after each step once it has come to rest.
// ScenarioPlayer.java does the same on the JDK's. test_like_the_jdk.py describes the steps.

#include <condition_variable>
#include <deque>
#include <iostream>
#include <sstream>

#include "poold/priority_queue.h"
#include "poold/thread_pool_executor.h"
#include "tests/pool/stack_queue.h"
#include "tests/support/eventually.h"

namespace poold {
namespace {

using namespace std::chrono_literals;

struct Probe {
  char phase = '-';  // Not started, Running, Ended, or run by its Caller.
  bool released = false;
  bool throws = false;
  std::atomic<bool> interrupted = false;
  Ticket ticket = Ticket::kNone;
  std::optional<Future<void>> future;
};

class Scenario {
 public:
  explicit Scenario(std::istream& words) {
    Settings settings{.keep_alive = 1h};
    std::string queue;
    long capacity = 0;
    words >> settings.core_size >> settings.max_size >> queue >> capacity;
    if (capacity >= 0) settings.queue_capacity = capacity;
    Extensions extensions{
        .thread_factory =
            [this](std::function<void()> body) { return ++threads_, std::thread(std::move(body)); },
        .before_execute = [this](const Task&) { ++befores_; },
        .after_execute =
            [this](const Task&, const std::exception_ptr& thrown) {
              ++(thrown ? failed_afters_ : afters_);
            },
        .on_uncaught = [this](const std::exception_ptr&) { ++uncaught_; },
        .terminated = [this] { ++terminations_; }};
    if (queue == "priority") extensions.queue = std::make_unique<PriorityQueue>();
    if (queue == "stack") extensions.queue = std::make_unique<StackQueue>();
    pool_.emplace(settings, std::move(extensions));
  }

  ~Scenario() {
    pool_->shutdown_now();
    const std::lock_guard lock(mutex_);
    for (Probe& probe : probes_) probe.released = true;
    released_.notify_all();
  }

  std::string play(const std::string& step, std::istream& words) {
    std::string result;
    try {
      result = act(step, words);
    } catch (const RejectedError&) {
      result = "rejected";
    } catch (const std::invalid_argument&) {
      result = "invalid";
    }
    come_to_rest();
    return result + " | " + describe();
  }

 private:
  // Its own type, so that a drained task can say which it is.
  struct Body {
    void operator()(const std::stop_token& stop) const { scenario->run(*probe, stop); }
    Scenario* scenario;
    Probe* probe;
  };

  std::string act(const std::string& step, std::istream& words) {
    if (step == "policy") return set_policy(*std::istream_iterator<std::string>(words));
    std::size_t first = 0;
    std::size_t second = 0;
    words >> first >> second;
    if (step == "execute" || step == "submit")
      return add(step == "submit", static_cast<int>(first));
    if (step == "release" || step == "throw") return release(first, step == "throw");
    if (step == "remove" || step == "cancel")
      return take_back(step == "cancel", first, second != 0);
    if (step == "prestart")
      return std::to_string(first == 0 ? pool_->prestart_all_core_workers()
                                       : std::size_t{pool_->prestart_core_worker()});
    if (step == "shutdown-now") return drain();
    if (step == "shutdown") pool_->shutdown();
    if (step == "resize") pool_->reconfigure({.core_size = first, .max_size = second});
    if (step == "expire") {
      pool_->reconfigure({.keep_alive = 1ns, .allow_core_timeout = first != 0});
      come_to_rest();
      pool_->reconfigure({.keep_alive = 1h, .allow_core_timeout = false});
    }
    return "ok";
  }

  std::string set_policy(const std::string& name) {
    const auto own = [this](Task, ThreadPoolExecutor&) { return ++handled_, Ticket::kNone; };
    pool_->set_rejection_handler(std::map<std::string, RejectionHandler>{
        {"abort", rejection::abort},
        {"caller-runs", rejection::caller_runs},
        {"discard", rejection::discard},
        {"discard-oldest", rejection::discard_oldest},
        {"own", own}}.at(name));
    return "ok";
  }

  std::string add(bool with_future, int priority) {
    Probe& probe = probes_.emplace_back();
    if (with_future) {
      probe.future = pool_->submit(Body{this, &probe}, priority);
    } else {
      probe.ticket = pool_->execute({Body{this, &probe}, priority});
    }
    return "ok";
  }

  void run(Probe& probe, const std::stop_token& stop) {
    const std::stop_callback on_stop(stop, [&probe] { probe.interrupted = true; });
    std::unique_lock lock(mutex_);
    if (std::this_thread::get_id() == caller_) {
      probe.phase = 'C';
      return;
    }
    probe.phase = 'R';
    released_.wait(lock, [&probe] { return probe.released; });
    probe.phase = 'E';
    if (probe.throws) throw std::runtime_error("as told");
  }

  std::string release(std::size_t choice, bool throws) {
    const std::lock_guard lock(mutex_);
    std::vector<Probe*> running;
    for (Probe& probe : probes_) {
      if (probe.phase == 'R') running.push_back(&probe);
    }
    if (running.empty()) return "none";
    Probe& chosen = *running[choice % running.size()];
    chosen.released = true;
    chosen.throws = throws;
    released_.notify_all();
    return "ok";
  }

  std::string take_back(bool cancels, std::size_t age, bool interrupts) {
    if (age >= probes_.size()) return "none";
    const Probe& probe = probes_[probes_.size() - 1 - age];
    if (cancels != probe.future.has_value()) return "none";
    const bool done = cancels ? probe.future->cancel(Interrupt{interrupts})
                              : static_cast<bool>(pool_->remove(probe.ticket));
    return done ? "true" : "false";
  }

  // A future's task does not say which it is, but cancels its future when it goes.
  std::string drain() {
    std::string order = "drained";
    for (Task& task : pool_->shutdown_now()) {
      std::vector<std::size_t> waiting;
      for (std::size_t index = 0; index < probes_.size(); ++index) {
        const Body* const body = task.target<Body>();
        const Probe& probe = probes_[index];
        if (body != nullptr && body->probe == &probe) order += " " + std::to_string(index);
        if (probe.future && !probe.future->is_done()) waiting.push_back(index);
      }
      task = {};
      for (const std::size_t index : waiting) {
        if (probes_[index].future->is_done()) order += " " + std::to_string(index);
      }
    }
    return order;
  }

  void come_to_rest() {
    if (!eventually([this] { return is_at_rest(); }))
      throw std::runtime_error("no rest: " + describe());
  }

  bool is_at_rest() {
    const std::lock_guard lock(mutex_);
    const Statistics now = pool_->statistics();
    const Settings settings = pool_->settings();
    std::size_t running = 0;
    for (const Probe& probe : probes_) {
      if (probe.phase == 'R' && probe.released) return false;
      running += probe.phase == 'R' ? 1 : 0;
    }
    std::size_t may_stay = settings.max_size;
    if (settings.keep_alive == 1ns) may_stay = settings.allow_core_timeout ? 0 : settings.core_size;
    if (now.run_state != RunState::kRunning || now.queue_size > 0) may_stay = 0;
    const bool is_ending = now.run_state != RunState::kRunning && now.pool_size == 0;
    return now.active_count == running &&
           now.task_count == now.completed_count + running + now.queue_size &&
           now.pool_size <= std::max(running, may_stay) &&
           is_ending == (now.run_state == RunState::kTerminated);
  }

  std::string describe() {
    const std::lock_guard lock(mutex_);
    const Statistics now = pool_->statistics();
    std::ostringstream line;
    line << "shutdown=" << pool_->is_shutdown() << " terminated=" << pool_->is_terminated()
         << " size=" << now.pool_size << " largest=" << now.largest_pool_size
         << " active=" << now.active_count << " queued=" << now.queue_size
         << " tasks=" << now.task_count << " completed=" << now.completed_count
         << " rejected=" << now.rejected_count << " threads=" << threads_ << " hooks=" << befores_
         << ',' << afters_ << ',' << failed_afters_ << ',' << uncaught_ << ',' << terminations_
         << ',' << handled_ << " |";
    for (const Probe& probe : probes_) {
      line << ' ' << probe.phase << (probe.interrupted ? "!" : "");
      if (probe.future) line << "??vxc"[static_cast<int>(probe.future->status())];
    }
    return line.str();
  }

  const std::thread::id caller_ = std::this_thread::get_id();
  std::mutex mutex_;
  std::condition_variable released_;
  std::deque<Probe> probes_;
  std::atomic<int> threads_, befores_, afters_, failed_afters_, uncaught_, terminations_, handled_;
  std::optional<ThreadPoolExecutor> pool_;
};

}  // namespace
}  // namespace poold

int main() try {
  std::optional<poold::Scenario> scenario;
  for (std::string line; std::getline(std::cin, line);) {
    std::istringstream words(line);
    std::string step;
    words >> step;
    if (step == "new") scenario.emplace(words);
    std::cout << scenario->play(step, words) << '\n';
  }
  return 0;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
