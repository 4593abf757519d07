// Which daemon to use, and poolctl server.

#include "client/poolctl/servers.h"

#include <fcntl.h>
#include <sys/file.h>

#include <cstdlib>
#include <map>

#include "base/files.h"
#include "base/limits.h"
#include "base/locations.h"
#include "base/spec_rules.h"
#include "base/text.h"
#include "client/poolctl/arguments.h"
#include "client/poolctl/commands.h"
#include "client/poolctl/json.h"
#include "client/poolctl/printing.h"
#include "client/poolctl/table.h"
#include "poolctl/servers.pb.h"

namespace poold::ctl {
namespace {

// Without what an editor or a shell puts around it.
std::string trimmed(std::string_view text) {
  constexpr std::string_view kSpace = " \t\r\n";
  text = without_byte_order_mark(text);
  text.remove_prefix(std::min(text.find_first_not_of(kSpace), text.size()));
  return std::string(text.substr(0, text.find_last_not_of(kSpace) + 1));
}

void read_into(std::string& target, std::string_view option, const Text& name) {
  if (!name) return;
  const InputFile file(*name);
  target = trimmed(
      argument(option, attempt([&] { return read_all(file.descriptor(), kMiB, file.name()); })));
  if (target.empty())
    throw Failure(invalid_argument(std::string(option) + ": " + file.name() + " is empty"));
  if (!is_utf8(target))
    throw Failure(
        invalid_argument(std::string(option) + ": " + file.name() + " is not UTF-8 text"));
}

std::string variable(const char* name) {
  const char* const value = std::getenv(name);
  return trimmed(value == nullptr ? "" : value);
}

poolctl::Servers saved_servers() {
  const std::filesystem::path file = personal_servers_file();
  poolctl::Servers saved;
  if (std::error_code unknown; exists(file, unknown) || unknown) {
    argument(printable(file.native()), parse_json(trimmed(read_file(file, 16 * kMiB)), saved));
  }
  return saved;
}

[[noreturn]] void refuse_unknown(const std::string& name) {
  throw Failure(invalid_argument(
      in_quotes(name) +
      " is neither an address, as in unix:PATH or HOST:PORT, nor in poolctl server list"));
}

Endpoint endpoint_at(const std::string& text) {
  const std::vector<Address> addresses = parse_addresses(text).value();
  return {.address = addresses.front(), .fallbacks = {addresses.begin() + 1, addresses.end()}};
}

Endpoint saved_endpoint(const std::string& name) {
  const poolctl::Servers saved = saved_servers();
  const auto found = saved.servers().find(name);
  if (found == saved.servers().end()) refuse_unknown(name);
  const poolctl::Server& server = found->second;
  Endpoint endpoint = endpoint_at(server.address());
  endpoint.token = server.token();
  endpoint.ca = server.ca();
  endpoint.cert = server.cert();
  endpoint.cert_key = server.cert_key();
  return endpoint;
}

// The file is private, and is replaced whole.
void edit_servers(const std::function<void(poolctl::Servers&)>& edit) {
  const std::filesystem::path file = personal_servers_file();
  make_directories(file.parent_path());
  const FileDescriptor directory = open_file(file.parent_path(), O_RDONLY | O_DIRECTORY);
  flock(directory.get(), LOCK_EX);
  poolctl::Servers saved = saved_servers();
  edit(saved);
  const std::filesystem::path draft = file.native() + ".new";
  unlink(draft.c_str());
  const FileDescriptor written = open_file(draft, O_WRONLY | O_CREAT | O_EXCL);
  write_all(written.get(), json_line(saved), draft.native());
  if (fsync(written.get()) != 0 || rename(draft.c_str(), file.c_str()) != 0) {
    throw Failure(system_failure("cannot replace " + printable(file.native()), errno));
  }
}

}  // namespace

Endpoint chosen_endpoint(const ServerOptions& options) {
  if (options.system && options.address) {
    throw Failure(invalid_argument("--system and --server name two daemons; give one"));
  }
  const std::string name = options.system ? "unix:" + std::string(kSystemSocket)
                                          : options.address.value_or(variable("POOLD_SERVER"));
  Endpoint endpoint = !name.empty() && name.find(':') == std::string::npos
                          ? saved_endpoint(name)
                          : endpoint_at(name.empty() ? default_address().text() : name);
  // A token that is in the environment for some remote daemon means nothing to a local one.
  if (endpoint.token.empty() && !endpoint.is_local()) endpoint.token = variable("POOLD_TOKEN");
  read_into(endpoint.token, "--token-file", options.token_file);
  read_into(endpoint.ca, "--ca", options.ca);
  read_into(endpoint.cert, "--cert", options.cert);
  read_into(endpoint.cert_key, "--cert-key", options.cert_key);
  return endpoint;
}

int add_server(const Client& client, const Options& options) {
  check_name("a server's", *options.name).value();
  client.stats().value();
  const Endpoint& endpoint = client.endpoint();
  edit_servers([&](poolctl::Servers& saved) {
    poolctl::Server& server = (*saved.mutable_servers())[*options.name];
    server.set_address(text_argument("ADDRESS", endpoint.text()));
    server.set_token(endpoint.token);
    server.set_ca(endpoint.ca);
    server.set_cert(endpoint.cert);
    server.set_cert_key(endpoint.cert_key);
  });
  complain("saved; use it with --server " + *options.name +
           ", or export POOLD_SERVER=" + *options.name);
  return 0;
}

int list_servers(const Client& /*client*/, const Options& options) {
  const poolctl::Servers saved = saved_servers();
  Table table({"NAME", "ADDRESS", "SHOWS"});
  poolctl::Servers without_secrets;
  for (const auto& [name, server] :
       std::map<std::string, poolctl::Server>(saved.servers().begin(), saved.servers().end())) {
    (*without_secrets.mutable_servers())[name].set_address(server.address());
    table.add({name, server.address(),
               !server.token().empty()  ? "a token"
               : !server.cert().empty() ? "a certificate"
                                        : "-"});
  }
  if (options.json) {
    print(json_line(without_secrets));
  } else {
    table.flush();
  }
  return 0;
}

int remove_server(const Client& /*client*/, const Options& options) {
  edit_servers([&options](poolctl::Servers& saved) {
    if (saved.mutable_servers()->erase(*options.name) == 0) {
      throw Failure(invalid_argument("there is no saved server " + in_quotes(*options.name)));
    }
  });
  return 0;
}

}  // namespace poold::ctl
