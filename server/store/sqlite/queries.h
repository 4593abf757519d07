#pragma once

#include <functional>

#include "server/store/sqlite/connection.h"
#include "server/store/store.h"

// Reading jobs back. See Store for what each does.
namespace poold::sqlite {

std::uint64_t last_id(Connection& reader);
std::vector<Finished> finished_after(Connection& reader, std::uint64_t sequence, bool with_files,
                                     std::size_t count);
StoredJob load_job(Connection& reader, std::uint64_t id, Store::Detail detail);
SmallOutput load_output(Connection& reader, std::uint64_t id, std::uint32_t attempt);
void for_each_unfinished(Connection& reader, const std::function<void(StoredJob)>& visit);
v1::ListJobsResponse list_jobs(Connection& reader, const v1::ListJobsRequest& request,
                               const std::string& caller);

}  // namespace poold::sqlite
