prof_dependency(cmocka cmocka.h libcmocka-dev)

file(GLOB support CONFIGURE_DEPENDS support/*.c)
add_library(test_support STATIC ${support})
target_link_libraries(test_support PUBLIC prof_cli dependency::cmocka)

file(GLOB unit_tests CONFIGURE_DEPENDS unit/*.c)
foreach(source ${unit_tests})
  get_filename_component(name ${source} NAME_WE)
  add_executable(unit_${name} ${source})
  target_link_libraries(unit_${name} PRIVATE test_support)
  add_test(NAME unit/${name} COMMAND unit_${name})
  set_tests_properties(unit/${name} PROPERTIES SKIP_RETURN_CODE 77)
endforeach()

add_subdirectory(fuzz)

# The distribution's Python, which has its pytest.
find_program(PYTHON python3 HINTS /usr/bin REQUIRED)
if(PROF_SANITIZE)
  set(SELECTION -m sanitize)
endif()
file(GLOB live_tests CONFIGURE_DEPENDS e2e/test_*.py)
foreach(source ${live_tests})
  get_filename_component(name ${source} NAME_WE)
  string(REPLACE "test_" "" name ${name})
  file(STRINGS ${source} wants_sanitizers REGEX "mark\\.sanitize")
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${source})
  if(wants_sanitizers OR NOT PROF_SANITIZE)
    add_test(NAME e2e/${name}
             COMMAND ${PYTHON} -B -m pytest -q -rs ${source} --build=${PROJECT_BINARY_DIR}
                     ${SELECTION})
    set_tests_properties(e2e/${name} PROPERTIES SKIP_RETURN_CODE 77 TIMEOUT 3600)
  endif()
endforeach()
