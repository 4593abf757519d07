#include "server/run/exchange.h"

#include <fmt/compile.h>
#include <sys/socket.h>

#include <array>
#include <cerrno>

#include "base/limits.h"
#include "base/poll.h"

namespace poold {
namespace {

class Request {
 public:
  Request(std::uint64_t job_id, std::string_view payload)
      : header_(fmt::format(FMT_COMPILE("{} {}\n"), job_id, payload.size())),
        unsent_{header_, payload} {}

  [[nodiscard]] bool is_sent() const { return unsent_[0].empty() && unsent_[1].empty(); }

  // As much as fits. False if the other end has closed.
  bool send_more(int channel) {
    std::array<iovec, 2> parts{};
    for (std::size_t part = 0; part < parts.size(); ++part) {
      parts[part] = {const_cast<char*>(unsent_[part].data()), unsent_[part].size()};
    }
    msghdr message{};
    message.msg_iov = parts.data();
    message.msg_iovlen = parts.size();
    const ssize_t count = sendmsg(channel, &message, MSG_NOSIGNAL | MSG_DONTWAIT);
    if (count < 0) return errno != EPIPE && errno != ECONNRESET;
    const std::size_t of_header = std::min<std::size_t>(count, unsent_[0].size());
    unsent_[0].remove_prefix(of_header);
    unsent_[1].remove_prefix(count - of_header);
    return true;
  }

 private:
  const std::string header_;
  std::array<std::string_view, 2> unsent_;
};

}  // namespace

// It reads while it sends, since a handler may begin its reply before it has all of the payload.
std::variant<HandlerReply, Silence> exchange(int channel, std::uint64_t job_id,
                                             std::string_view payload) {
  if (char stray = 0; recv(channel, &stray, 1, MSG_DONTWAIT) >= 0) return Silence::kNeverSent;
  Request request(job_id, payload);
  if (!request.send_more(channel)) return Silence::kNeverSent;
  ReplyReader reader(job_id);
  std::array<char, 64 * kKiB> buffer;  // NOLINT(*-member-init): recv() fills it.
  for (bool can_send = true;;) {
    // Blocked in recv, it would also be woken when the handler reads the request.
    std::array ready{readable(channel)};
    if (can_send && !request.is_sent()) ready[0].events |= POLLOUT;
    poll_until(ready);
    if ((ready[0].revents & POLLOUT) != 0) can_send = request.send_more(channel);
    const ssize_t count = recv(channel, buffer.data(), buffer.size(), MSG_DONTWAIT);
    if (count == 0 || (count < 0 && errno != EAGAIN && errno != EINTR)) return Silence::kHungUp;
    if (count < 0) continue;
    if (auto reply = reader.take({buffer.data(), static_cast<std::size_t>(count)})) {
      if (request.is_sent() || reply->kind == HandlerReply::Kind::kMishap) return std::move(*reply);
      return HandlerReply{.data = "its handler replied without reading the payload"};
    }
  }
}

}  // namespace poold
