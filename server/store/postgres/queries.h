#pragma once

#include "server/store/postgres/connection.h"
#include "server/store/shared_store.h"

// Reading back. See Store and SharedStore for what each does.
namespace poold::postgres {

std::vector<Finished> finished_after(Connection& db, std::uint64_t sequence, bool with_files,
                                     std::size_t count);
StoredJob load_job(Connection& db, std::uint64_t id, Store::Detail detail);
SmallOutput load_small_output(Connection& db, std::uint64_t id, std::uint32_t attempt);
std::optional<std::string> read_output(Connection& db, std::uint64_t id, std::uint32_t attempt,
                                       std::uint32_t stream, std::uint64_t offset,
                                       std::size_t count);
/// The next few after this id. Long inputs are absent.
std::vector<StoredJob> unfinished_after(Connection& db, std::uint64_t id);
v1::ListJobsResponse list_jobs(Connection& db, const v1::ListJobsRequest& request,
                               const std::string& caller);
Overrides load_overrides(Connection& db);
std::vector<std::uint64_t> load_drained(Connection& db);
Tokens load_tokens(Connection& db);
std::vector<Node> load_nodes(Connection& db);

}  // namespace poold::postgres
