// Clients and workers for gearmand and beanstalkd, in their own wire protocols, with no library in
// the way. A client keeps its window full, and writes many requests at once. A worker has one job
// at a time, as a resident handler does, and asks for the next in the write that ends the last.

#include <arpa/inet.h>
#include <netinet/tcp.h>

#include <array>
#include <atomic>
#include <cstring>
#include <deque>
#include <semaphore>
#include <thread>
#include <vector>

#include "base/address.h"
#include "base/files.h"
#include "tests/bench/handlers/load.h"

namespace poold::bench {
namespace {

class Wire {
 public:
  struct Closed {};

  explicit Wire(const Load& load) : socket_(socket(AF_INET, SOCK_STREAM, 0)) {
    sockaddr_in address{};
    address.sin_family = AF_INET;
    address.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
    address.sin_port = htons(parse_address(load.address)->port);
    const int on = 1;
    setsockopt(socket_.get(), IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
    require(connect(socket_.get(), reinterpret_cast<sockaddr*>(&address), sizeof address) == 0,
            "cannot connect");
  }

  void send(std::string_view bytes) const { write_all(socket_.get(), bytes, "the peer"); }
  void stop_reading() const { shutdown(socket_.get(), SHUT_RD); }
  [[nodiscard]] bool has_more() const { return start_ < input_.size(); }

  // What these return is valid until the next read.

  std::string_view read(std::size_t count) {
    while (input_.size() - start_ < count) fill();
    return std::string_view(input_).substr(std::exchange(start_, start_ + count), count);
  }

  std::string_view read_line() {
    while (input_.find('\n', start_) == std::string::npos) fill();
    return read(input_.find('\n', start_) + 1 - start_);
  }

 private:
  void fill() {
    input_.erase(0, std::exchange(start_, 0));
    const ssize_t count = recv(socket_.get(), buffer_.data(), buffer_.size(), 0);
    if (count <= 0) throw Closed();
    input_.append(buffer_.data(), count);
  }

  FileDescriptor socket_;
  std::array<char, 65'536> buffer_{};
  std::string input_;
  std::size_t start_ = 0;
};

using Room = std::counting_semaphore<>;

// Runs `work` on each of as many connections as the load's option says, until it is destroyed.
class Workers {
 public:
  template <class Work>
  Workers(const Load& load, Work work) {
    for (int count = std::stoi(load.option); count > 0; --count) {
      threads_.emplace_back([work, &wire = wires_.emplace_back(load)] {
        try {
          work(wire);
        } catch (const Wire::Closed&) {  // NOLINT(bugprone-empty-catch): that is how it ends.
        }
      });
    }
  }
  ~Workers() {
    for (const Wire& wire : wires_) wire.stop_reading();
  }
  Workers(const Workers&) = delete;
  Workers& operator=(const Workers&) = delete;

 private:
  std::deque<Wire> wires_;
  std::vector<std::jthread> threads_;
};

template <class Encode>
void submit_all(const Load& load, const Wire& wire, Room& room, Encode encode) {
  std::string requests;
  for (std::size_t number = 0; number < load.jobs; ++number) {
    if (requests.size() >= 65'536 || !room.try_acquire()) {
      wire.send(std::exchange(requests, {}));
      room.acquire();
    }
    requests += encode(load.payload(number));
  }
  wire.send(requests);
}

void check(const Load& load, std::string_view echoed) {
  if (echoed != load.payload(std::stoul(std::string(echoed.substr(0, 20)))))
    throw std::runtime_error("a wrong result");
}

enum Gearman : std::uint32_t {
  kCanDo = 1,
  kPreSleep = 4,
  kNoop = 6,
  kSubmitJob = 7,
  kJobCreated = 8,
  kGrabJob = 9,
  kNoJob = 10,
  kJobAssign = 11,
  kWorkComplete = 13,
};

std::string packet(Gearman type, std::string_view body = {}) {
  const std::array header{htonl(0x00524551), htonl(type), htonl(body.size())};  // "\0REQ"
  return std::string(reinterpret_cast<const char*>(header.data()), sizeof header).append(body);
}

std::pair<std::uint32_t, std::string_view> read_packet(Wire& wire) {
  std::array<std::uint32_t, 3> header{};
  std::memcpy(header.data(), wire.read(sizeof header).data(), sizeof header);
  return {ntohl(header[1]), wire.read(ntohl(header[2]))};
}

void work_for_gearman(Wire& wire) {
  wire.send(packet(kCanDo, "echo") + packet(kGrabJob));
  while (true) {
    const auto [type, body] = read_packet(wire);
    if (type == kNoJob) wire.send(packet(kPreSleep));
    if (type == kNoop) wire.send(packet(kGrabJob));
    if (type != kJobAssign) continue;
    const std::size_t after_handle = body.find('\0') + 1;
    const std::string reply =
        std::string(body.substr(0, after_handle)).append(body.substr(after_handle + sizeof "echo"));
    wire.send(packet(kWorkComplete, reply) + packet(kGrabJob));
  }
}

}  // namespace

void gearman(const Load& load) {
  const Workers workers(load, work_for_gearman);
  Wire wire(load);
  Room room(static_cast<std::ptrdiff_t>(load.at_once));
  const std::jthread sender([&] {
    submit_all(load, wire, room, [](const std::string& payload) {
      return packet(kSubmitJob, std::string("echo\0\0", 6) + payload);
    });
  });
  std::ptrdiff_t freed = 0;
  for (std::size_t finished = 0; finished < load.jobs;) {
    if (const auto [type, body] = read_packet(wire); type != kJobCreated) {
      if (type != kWorkComplete) throw std::runtime_error("gearmand refused a job");
      check(load, body.substr(body.find('\0') + 1));
      ++finished;
      ++freed;
    }
    if (!wire.has_more() && freed > 0) room.release(std::exchange(freed, 0));
  }
}

// beanstalkd has no results, so it is spared that leg: a job has ended when its worker has checked
// it, and heard that it is deleted.
void beanstalk(const Load& load) {
  Room room(static_cast<std::ptrdiff_t>(load.at_once));
  std::atomic<std::size_t> finished = 0;
  std::binary_semaphore all_finished(0);
  const Workers workers(load, [&](Wire& wire) {
    wire.send("reserve\r\n");
    while (true) {
      const std::string line(wire.read_line());
      check(load, wire.read(load.bytes + 2).substr(0, load.bytes));
      wire.send("delete " + std::to_string(std::stoul(line.substr(sizeof "RESERVED"))) +
                "\r\nreserve\r\n");
      if (wire.read_line() != "DELETED\r\n") throw std::runtime_error("beanstalkd kept a job");
      room.release();
      if (++finished == load.jobs) all_finished.release();
    }
  });
  Wire wire(load);
  const std::jthread sender([&] {
    submit_all(load, wire, room, [&load](const std::string& payload) {
      return "put 0 0 60 " + std::to_string(load.bytes) + "\r\n" + payload + "\r\n";
    });
  });
  for (std::size_t count = 0; count < load.jobs; ++count) {
    if (!wire.read_line().starts_with("INSERTED"))
      throw std::runtime_error("beanstalkd refused a job");
  }
  all_finished.acquire();
}

}  // namespace poold::bench
