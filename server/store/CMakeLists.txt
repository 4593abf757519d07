add_library(poold_store STATIC
  environment.cc sqlite.cc sqlite_listing.cc sqlite_queries.cc sqlite_schema.cc sqlite_store.cc
  sqlite_writes.cc store.cc)
target_link_libraries(poold_store
  PUBLIC poold_base
  PRIVATE poold::pool SQLite::SQLite3)
