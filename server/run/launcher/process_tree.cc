#include "server/run/launcher/process_tree.h"

#include <dirent.h>
#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>

#include <array>
#include <charconv>
#include <csignal>
#include <cstdio>
#include <cstring>
#include <map>
#include <memory>
#include <string>
#include <vector>

namespace poold::shim {
namespace {

struct Process {
  pid_t id = 0;
  pid_t group = 0;
};

struct CloseDirectory {
  void operator()(DIR* directory) const { closedir(directory); }
};

// Not every kernel has /proc/PID/task/TID/children, so this reads every process's parent.
std::multimap<pid_t, Process> processes_by_parent() {
  std::multimap<pid_t, Process> processes;
  const std::unique_ptr<DIR, CloseDirectory> proc(opendir("/proc"));
  while (const dirent* entry = proc ? readdir(proc.get()) : nullptr) {
    const std::string name = entry->d_name;
    Process process;
    if (std::from_chars(name.data(), name.data() + name.size(), process.id).ec != std::errc()) {
      continue;
    }
    const FileDescriptor file(openat(dirfd(proc.get()), (name + "/stat").c_str(), O_RDONLY));
    std::array<char, 256> line{};
    if (read(file.get(), line.data(), line.size() - 1) <= 0) continue;
    // "id (name) state parent group ...", where the name may hold anything.
    const char* const after_name = std::strrchr(line.data(), ')');
    pid_t parent = 0;
    if (after_name != nullptr &&
        std::sscanf(after_name, ") %*c %d %d", &parent, &process.group) == 2) {
      processes.emplace(parent, process);
    }
  }
  return processes;
}

}  // namespace

FileDescriptor adopt_orphans() {
  prctl(PR_SET_CHILD_SUBREAPER, 1);
  sigset_t child_ended;
  sigemptyset(&child_ended);
  sigaddset(&child_ended, SIGCHLD);
  return FileDescriptor(signalfd(-1, &child_ended, SFD_CLOEXEC | SFD_NONBLOCK));
}

void acknowledge(const FileDescriptor& child_ended) {
  signalfd_siginfo signal{};
  [[maybe_unused]] const ssize_t none_pending = read(child_ended.get(), &signal, sizeof signal);
}

void signal_descendants(std::initializer_list<int> signals, const std::set<pid_t>& spared) {
  std::multimap<pid_t, Process> children = processes_by_parent();
  // A job starts as a process group of its own, so its groups hold nobody else. Signalling whole
  // groups also reaches the processes that were forked since the scan.
  std::set<pid_t> targets;
  for (std::vector<pid_t> parents{getpid()}; !parents.empty();) {
    const auto node = children.extract(parents.back());
    if (!node) {
      parents.pop_back();
    } else if (const Process& child = node.mapped(); !spared.contains(child.id)) {
      targets.insert(child.group > 1 && child.group != getpgrp() ? -child.group : child.id);
      parents.push_back(child.id);
    }
  }
  for (const int signal : signals) {
    for (const pid_t target : targets) kill(target, signal);
  }
}

}  // namespace poold::shim
