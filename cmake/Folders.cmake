find_package(PkgConfig REQUIRED)

# Makes the sources in and below the current folder the static library prof_FOLDER, which uses the
# given libraries.
function(prof_folder)
  get_filename_component(folder ${CMAKE_CURRENT_SOURCE_DIR} NAME)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.c)
  list(FILTER sources EXCLUDE REGEX "/main\\.c$")
  add_library(prof_${folder} STATIC ${sources})
  target_include_directories(prof_${folder} PUBLIC ${PROJECT_SOURCE_DIR})
  target_link_libraries(prof_${folder} PUBLIC ${ARGN})
endfunction()

# Makes the target PkgConfig::MODULE, or names the package that has it.
function(prof_package module package)
  pkg_check_modules(${module} QUIET IMPORTED_TARGET GLOBAL ${module})
  if(NOT ${module}_FOUND)
    message(FATAL_ERROR "${module} is missing. On Debian and Ubuntu, install ${package}.")
  endif()
endfunction()

# Makes the target dependency::NAME, for a library that comes without a pkg-config file.
function(prof_dependency name header package)
  find_library(${name}_LIBRARY ${name})
  find_path(${name}_INCLUDE_DIR ${header})
  if(NOT ${name}_LIBRARY OR NOT ${name}_INCLUDE_DIR)
    message(FATAL_ERROR "lib${name} is missing. On Debian and Ubuntu, install ${package}.")
  endif()
  if(NOT TARGET dependency::${name})
    add_library(dependency::${name} UNKNOWN IMPORTED GLOBAL)
    set_target_properties(dependency::${name} PROPERTIES
                          IMPORTED_LOCATION ${${name}_LIBRARY}
                          INTERFACE_INCLUDE_DIRECTORIES ${${name}_INCLUDE_DIR})
  endif()
endfunction()
