# Makes the current folder's sources the static library prof_FOLDER, which uses the given libraries.
function(prof_folder)
  get_filename_component(folder ${CMAKE_CURRENT_SOURCE_DIR} NAME)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.c)
  list(FILTER sources EXCLUDE REGEX "/main\\.c$")
  add_library(prof_${folder} STATIC ${sources})
  target_include_directories(prof_${folder} PUBLIC ${PROJECT_SOURCE_DIR})
  target_link_libraries(prof_${folder} PUBLIC ${ARGN})
endfunction()

# Makes the target dependency::NAME from a library and a header, or names the package that has them.
# With OPTIONAL, the target is just not made.
function(prof_dependency name header package)
  find_library(${name}_LIBRARY ${name})
  find_path(${name}_INCLUDE_DIR ${header})
  if(${name}_LIBRARY AND ${name}_INCLUDE_DIR)
    if(NOT TARGET dependency::${name})
      add_library(dependency::${name} UNKNOWN IMPORTED GLOBAL)
      set_target_properties(dependency::${name} PROPERTIES
                            IMPORTED_LOCATION ${${name}_LIBRARY}
                            INTERFACE_INCLUDE_DIRECTORIES ${${name}_INCLUDE_DIR})
    endif()
  elseif("OPTIONAL" IN_LIST ARGN)
    message(STATUS "Building without lib${name} (Debian and Ubuntu: ${package})")
  else()
    message(FATAL_ERROR "lib${name} is missing. On Debian and Ubuntu, install ${package}.")
  endif()
endfunction()
