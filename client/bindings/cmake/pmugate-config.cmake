# find_package(pmugate). Paths are relative to this file, so an installation works wherever it is.
get_filename_component(_pmugate_prefix "${CMAKE_CURRENT_LIST_DIR}/../../.." ABSOLUTE)

if(NOT TARGET pmugate::pmugate)
  add_library(pmugate::pmugate SHARED IMPORTED)
  set_target_properties(pmugate::pmugate PROPERTIES
    IMPORTED_LOCATION "${_pmugate_prefix}/lib/libpmugate.so.1"
    INTERFACE_INCLUDE_DIRECTORIES "${_pmugate_prefix}/include")

  add_library(pmugate::marker SHARED IMPORTED)
  set_target_properties(pmugate::marker PROPERTIES
    IMPORTED_LOCATION "${_pmugate_prefix}/lib/libpmugate-marker.so.1"
    INTERFACE_INCLUDE_DIRECTORIES "${_pmugate_prefix}/include")
endif()

unset(_pmugate_prefix)
