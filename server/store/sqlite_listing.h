#pragma once

#include "server/store/sqlite.h"
#include "server/store/store.h"

namespace poold::sqlite {

/// `caller` is for the request's `own`.
v1::ListJobsResponse list_jobs(Connection& reader, const v1::ListJobsRequest& request,
                               const std::string& caller);

}  // namespace poold::sqlite
