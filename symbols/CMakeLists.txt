prof_package(libdw libdw-dev)
prof_package(libelf libelf-dev)
prof_package(liblzma liblzma-dev)
prof_dependency(iberty libiberty/demangle.h libiberty-dev)
prof_folder(prof_profile PkgConfig::libdw PkgConfig::libelf PkgConfig::liblzma PkgConfig::libdeflate
            dependency::iberty ${CMAKE_DL_LIBS})

if(BUILD_TESTING)
  add_executable(name_addresses ${PROJECT_SOURCE_DIR}/bench/name_addresses.c)
  target_link_libraries(name_addresses PRIVATE prof_symbols)
  set_target_properties(name_addresses PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
endif()
