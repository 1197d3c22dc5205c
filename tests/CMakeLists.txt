prof_package(cmocka libcmocka-dev)

# Live tests that scripts/test --quick runs, beside all unit tests and fuzz corpora.
set(_quick annotate attach compatibility folded_input layout merging output record report stat text
           tracing usage whole_files)
# Live tests whose results do not depend on the machine's load. Any other runs alone.
set(_load_free annotate attach "cache" calls compatibility counts debug_files exports faults
               flamegraph fleets folded_input function_names "guest_.*" hostile imports install
               layout library machines manual merging names output perf_data perf_habits report
               rotate sharing stepping survival terminal text tracing unharmed usage view "viewer.*"
               whole_files)
# These start first, so that none is left to run alone at the end.
set(_long counts debug_files "guest_.*" names perf_data rotate stepping unharmed "viewer.*")
# The tests of what has threads: the recorder and the browser. The build with TSan runs only these.
set(_threaded attach counts live_reads load output record rotate rings rotated_files shares
              survival tracing view waiting whole_files)

# Sets `result` to whether `name` matches one of the patterns that follow.
function(prof_is_among result name)
  list(JOIN ARGN "|" patterns)
  if(name MATCHES "^(${patterns})$")
    set(${result} ON PARENT_SCOPE)
  else()
    set(${result} OFF PARENT_SCOPE)
  endif()
endfunction()

file(GLOB support CONFIGURE_DEPENDS support/*.c)
add_library(test_support STATIC ${support})
target_link_libraries(test_support PUBLIC prof_cli PkgConfig::cmocka dependency::pfm)
set_property(SOURCE unit/file.c
             PROPERTY COMPILE_DEFINITIONS TESTS_DIR="${CMAKE_CURRENT_LIST_DIR}")

file(GLOB unit_tests CONFIGURE_DEPENDS unit/*.c)
foreach(source ${unit_tests})
  get_filename_component(name ${source} NAME_WE)
  prof_is_among(has_threads ${name} ${_threaded})
  if(has_threads OR NOT PROF_SANITIZE STREQUAL "thread")
    add_executable(unit_${name} ${source})
    target_link_libraries(unit_${name} PRIVATE test_support)
    add_test(NAME unit/${name} COMMAND unit_${name})
    set_tests_properties(unit/${name} PROPERTIES SKIP_RETURN_CODE 77 LABELS quick)
  endif()
endforeach()

if(NOT PROF_SANITIZE STREQUAL "thread")
  add_subdirectory(fuzz)
  add_executable(query tools/query.c)
  target_link_libraries(query PRIVATE prof_analysis)
endif()

# The distribution's Python, which has its pytest.
find_program(PYTHON python3 HINTS /usr/bin REQUIRED)
if(PROF_SANITIZE)
  set(SELECTION -m "sanitize and not needs_speed" --sanitizers=${PROF_SANITIZE})
endif()
file(GLOB live_tests CONFIGURE_DEPENDS e2e/test_*.py)
foreach(source ${live_tests})
  get_filename_component(name ${source} NAME_WE)
  string(REPLACE "test_" "" name ${name})
  file(STRINGS ${source} wants_sanitizers REGEX "mark\\.sanitize")
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${source})
  prof_is_among(has_threads ${name} ${_threaded})
  if((PROF_SANITIZE AND NOT wants_sanitizers)
     OR (PROF_SANITIZE STREQUAL "thread" AND NOT has_threads))
    continue()
  endif()
  add_test(NAME e2e/${name}
           COMMAND ${PYTHON} -B -m pytest -q -rs ${source} --build=${PROJECT_BINARY_DIR}
                   ${SELECTION})
  set_tests_properties(e2e/${name} PROPERTIES SKIP_RETURN_CODE 77 TIMEOUT 3600
                       ENVIRONMENT PYTEST_DISABLE_PLUGIN_AUTOLOAD=1)
  prof_is_among(is_quick ${name} ${_quick})
  prof_is_among(is_load_free ${name} ${_load_free})
  prof_is_among(is_long ${name} ${_long})
  if(is_quick)
    set_tests_properties(e2e/${name} PROPERTIES LABELS quick)
  endif()
  if(is_long)
    set_tests_properties(e2e/${name} PROPERTIES COST 100)
  endif()
  if(NOT is_load_free)
    set_tests_properties(e2e/${name} PROPERTIES RUN_SERIAL ON)
  endif()
endforeach()
