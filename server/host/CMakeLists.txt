add_library(poold_host STATIC listener.cc lock_file.cc process.cc state_dir.cc)
target_link_libraries(poold_host PUBLIC poold_base Boost::headers spdlog::spdlog)
