add_library(poold_config STATIC config.cc config_value.cc pool_settings.cc)
target_link_libraries(poold_config
  PUBLIC poold_base poold::pool
  PRIVATE tomlplusplus::tomlplusplus)
