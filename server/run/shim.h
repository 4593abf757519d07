#pragma once

#include <functional>
#include <memory>
#include <span>
#include <stop_token>

#include "base/file_descriptor.h"
#include "server/run/invocation.h"
#include "server/run/launcher.h"

namespace poold {

/// The daemon's end of a shim, which runs one command at a time. For one thread, but for stop().
class Shim {
  struct EndLease {
    void operator()(Shim* shim) const;
  };

 public:
  /// For one command. When it ends, the shim is kept only if others can spare its descriptors.
  using Lease = std::unique_ptr<Shim, EndLease>;

  explicit Shim(Launcher& launcher) : launcher_(launcher) {}

  /// Gets a shim. While the machine is short of descriptors or processes it waits, having called
  /// `before_waiting`. Null if `stop` comes first.
  [[nodiscard]] Lease prepare(const std::stop_token& stop,
                              const std::function<void()>& before_waiting);

  // These need a lease. They throw Failure only if the command has not started.

  /// `streams` are its stdout and stderr, and perhaps one more that gets the number `third`.
  void launch(const Invocation& invocation, std::span<const int> streams, int third);
  /// Readable once the command has no process left.
  [[nodiscard]] int descriptor() const { return socket_.get(); }
  /// SIGTERM, and SIGKILL after the grace.
  void stop() const;
  Ending collect(const Invocation& invocation);

 private:
  Launcher& launcher_;
  Allowance::Share share_;
  FileDescriptor socket_;
};

/// Tries until `action` does not throw Failure. False if `stop` comes first.
bool despite_shortage(const std::stop_token& stop, const std::function<void()>& action);

}  // namespace poold
