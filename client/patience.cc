#include "client/patience.h"

#include <thread>
#include <utility>

namespace poold {

bool Patience::try_again_after(const Error& error) {
  using namespace std::chrono_literals;
  if (!is_outage(error)) return false;
  // A try that lasted was being served, so this outage is a new one.
  if (std::exchange(renewed_, false) || Deadline::clock::now() - last_try_ > 1s)
    give_up_at_ = deadline_after(limit_);
  if (Deadline::clock::now() >= give_up_at_) return false;
  std::this_thread::sleep_for(20ms);
  last_try_ = Deadline::clock::now();
  return true;
}

}  // namespace poold
