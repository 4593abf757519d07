#pragma once

#include "client/client.h"
#include "client/poolctl/options.h"

// One function for each subcommand. Each returns its exit status, or throws Failure.
namespace poold::ctl {

using Command = int (*)(const Client&, const Options&);

// submitting.cc
int run(const Client& client, const Options& options);
int submit(const Client& client, const Options& options);
int call(const Client& client, const Options& options);

// batch.cc
int batch(const Client& client, const Options& options);

// inspecting.cc
int wait(const Client& client, const Options& options);
int show(const Client& client, const Options& options);
int list(const Client& client, const Options& options);
int logs(const Client& client, const Options& options);

// changing.cc
int cancel(const Client& client, const Options& options);
int retry(const Client& client, const Options& options);
int remove(const Client& client, const Options& options);

// top.cc
int top(const Client& client, const Options& options);

// administering.cc
int stats(const Client& client, const Options& options);
int resize(const Client& client, const Options& options);
int pause(const Client& client, const Options& options);
int resume(const Client& client, const Options& options);

// stopping.cc
int shutdown(const Client& client, const Options& options);
int shutdown_now(const Client& client, const Options& options);
int drained(const Client& client, const Options& options);

// tokens.cc
int create_token(const Client& client, const Options& options);
int list_tokens(const Client& client, const Options& options);
int revoke_token(const Client& client, const Options& options);

// servers.cc
int add_server(const Client& client, const Options& options);
int list_servers(const Client& client, const Options& options);
int remove_server(const Client& client, const Options& options);

}  // namespace poold::ctl
