add_library(poold_config STATIC config.cc config_value.cc pool_settings.cc pool_tables.cc)
target_include_directories(poold_config PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/server/include>)
target_link_libraries(poold_config
  PUBLIC poold_base poold::pool
  PRIVATE tomlplusplus::tomlplusplus)
