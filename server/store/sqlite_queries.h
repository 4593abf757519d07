#pragma once

#include <functional>

#include "server/store/sqlite.h"
#include "server/store/store.h"

// Reading jobs back. See Store for what each does.
namespace poold::sqlite {

template <class Message>
Message parse(std::string_view bytes) {
  Message message;
  if (!message.ParseFromArray(bytes.data(), static_cast<int>(bytes.size()))) {
    throw Failure(make_error(v1::ERROR_REASON_INTERNAL, "the store holds a damaged record"));
  }
  return message;
}

std::uint64_t last_id(Connection& reader);
std::vector<Finished> finished_after(Connection& reader, std::uint64_t sequence, bool with_files,
                                     std::size_t count);
StoredJob load_job(Connection& reader, std::uint64_t id, Store::Detail detail);
SmallOutput load_output(Connection& reader, std::uint64_t id, std::uint32_t attempt);
void for_each_unfinished(Connection& reader, const std::function<void(StoredJob)>& visit);

}  // namespace poold::sqlite
