cmake_minimum_required(VERSION 3.18)
project(prof VERSION 0.1.0 LANGUAGES C
        DESCRIPTION "A sampling profiler with exact counts and whole stacks")

option(BUILD_TESTING "Build the tests" ON)
set(PROF_SANITIZE "" CACHE STRING "Sanitizers to build with, such as address,undefined")
if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE RelWithDebInfo CACHE STRING "" FORCE)
endif()

set(CMAKE_C_STANDARD 11)
set(CMAKE_C_EXTENSIONS ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
add_compile_definitions(_GNU_SOURCE PROF_VERSION="${PROJECT_VERSION}")
# Callbacks ignore parameters, and a zeroed member is a valid one throughout.
add_compile_options(-Wall -Wextra -Wshadow -Wformat=2 -Wstrict-prototypes -Wmissing-prototypes
                    -Wvla -Werror -Wno-unused-parameter -Wno-missing-field-initializers)
if(PROF_SANITIZE)
  add_compile_options(-fsanitize=${PROF_SANITIZE} -fno-sanitize-recover=all -fno-omit-frame-pointer)
  add_link_options(-fsanitize=${PROF_SANITIZE})
endif()

include(cmake/Folders.cmake)
foreach(folder base counters profile symbols record report cli)
  add_subdirectory(${folder})
endforeach()

if(BUILD_TESTING)
  enable_testing()
  add_subdirectory(tests)
endif()
