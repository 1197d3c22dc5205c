# What `cmake --install` and CPack deliver, beside the manual pages and completions of man/.
# Every installed file finds the others relative to itself, so the prefix may be chosen late.
include(CMakePackageConfigHelpers)

install(TARGETS prof)
install(TARGETS libprof_shared libprof_static EXPORT profTargets
        INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(FILES libprof/prof.h TYPE INCLUDE)
install(FILES LICENSE TYPE DOC RENAME copyright)
install(FILES README.md TYPE DOC)
install(DIRECTORY docs TYPE DOC)
install(DIRECTORY examples TYPE DOC)

set(_package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/prof)
install(EXPORT profTargets NAMESPACE prof:: DESTINATION ${_package_dir})
write_basic_package_version_file(profConfigVersion.cmake COMPATIBILITY AnyNewerVersion)
install(FILES cmake/profConfig.cmake ${PROJECT_BINARY_DIR}/profConfigVersion.cmake
        DESTINATION ${_package_dir})

file(RELATIVE_PATH include_from_lib ${CMAKE_INSTALL_FULL_LIBDIR} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
configure_file(cmake/prof.pc.in prof.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/prof.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)

set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_CONTACT "The prof authors")
set(CPACK_PACKAGE_DESCRIPTION
    "prof records where a program spends its time, and counts each thread's events.
It needs no frame pointers, no root and no hardware counters. The package also
has libprof, which reads the same counters from inside a program.")
set(CPACK_STRIP_FILES ON)
set(CPACK_INSTALL_DEFAULT_DIRECTORY_PERMISSIONS OWNER_READ OWNER_WRITE OWNER_EXECUTE GROUP_READ
    GROUP_EXECUTE WORLD_READ WORLD_EXECUTE)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION devel)
# Depends comes from the libraries that were linked. It cannot see those that are loaded on demand:
# Capstone, without which `prof annotate` reads no arm64 code, and debuginfod's client. Only a
# static link with libprof needs libpfm4-dev.
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
pkg_check_modules(capstone QUIET capstone)
string(REGEX MATCH "^[0-9]+" _capstone_major ${capstone_VERSION})
if(CMAKE_SYSTEM_PROCESSOR STREQUAL aarch64)
  set(CPACK_DEBIAN_PACKAGE_DEPENDS libcapstone${_capstone_major})
else()
  set(CPACK_DEBIAN_PACKAGE_RECOMMENDS libcapstone${_capstone_major})
endif()
set(CPACK_DEBIAN_PACKAGE_SUGGESTS "libdebuginfod1t64 | libdebuginfod1, libpfm4-dev")
set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS ON)
set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS_POLICY ">=")
set(CPACK_SOURCE_GENERATOR TGZ)
set(CPACK_SOURCE_IGNORE_FILES "/\\\\.git" "/build(-[a-z]+)?/" "/node_modules/")
include(CPack)
