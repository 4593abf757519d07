add_library(poold_store STATIC
  environment.cc
  listing.cc
  records.cc
  store.cc
  postgres/connection.cc
  postgres/heartbeat.cc
  postgres/journal.cc
  postgres/queries.cc
  postgres/schema.cc
  postgres/store.cc
  postgres/writes.cc
  sqlite/connection.cc
  sqlite/queries.cc
  sqlite/schema.cc
  sqlite/store.cc
  sqlite/writes.cc)
target_link_libraries(poold_store
  PUBLIC poold_base poold::pool
  PRIVATE PostgreSQL::PostgreSQL spdlog::spdlog SQLite::SQLite3)
