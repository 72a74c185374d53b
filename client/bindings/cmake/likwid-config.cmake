# find_package(likwid), served by pmugate, with the names that projects expect of LIKWID.
get_filename_component(LIKWID_ROOT_DIR "${CMAKE_CURRENT_LIST_DIR}/../../.." ABSOLUTE)
get_filename_component(LIKWID_LIBRARY_DIRS "${LIKWID_ROOT_DIR}/../.." ABSOLUTE)
set(LIKWID_LIBRARY "${LIKWID_LIBRARY_DIRS}/libpmugate-likwid.so.1")
set(LIKWID_LIBRARIES "${LIKWID_LIBRARY}")
set(LIKWID_INCLUDE_DIR "${LIKWID_ROOT_DIR}/include")
set(LIKWID_INCLUDE_DIRS "${LIKWID_INCLUDE_DIR}")
set(LIKWID_INCLUDES "${LIKWID_INCLUDE_DIR}")

if(NOT TARGET likwid::likwid)
  add_library(likwid::likwid SHARED IMPORTED)
  set_target_properties(likwid::likwid PROPERTIES
    IMPORTED_LOCATION "${LIKWID_LIBRARY}"
    INTERFACE_INCLUDE_DIRECTORIES "${LIKWID_INCLUDE_DIR}")
endif()

set(LIKWID_FOUND TRUE)
foreach(_component ${likwid_FIND_COMPONENTS})
  if(_component STREQUAL "marker")
    set_property(TARGET likwid::likwid PROPERTY INTERFACE_COMPILE_DEFINITIONS LIKWID_PERFMON)
    set(LIKWID_COMPILE_DEFINITIONS "-DLIKWID_PERFMON")
    set(likwid_marker_FOUND TRUE)
  elseif(likwid_FIND_REQUIRED_${_component})
    set(likwid_FOUND FALSE)
    set(LIKWID_FOUND FALSE)
    set(likwid_NOT_FOUND_MESSAGE "pmugate has LIKWID's component marker, but not ${_component}")
  endif()
endforeach()
