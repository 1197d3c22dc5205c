prof_package(libutf8proc libutf8proc-dev)
# Linked statically, so that the commands that draw no screen do not pay for loading them.
prof_package(ncursesw libncurses-dev)
find_library(ncursesw_ARCHIVE NAMES libncursesw.a ncursesw REQUIRED)
find_library(tinfo_ARCHIVE NAMES libtinfo.a tinfo REQUIRED)
prof_folder(prof_analysis PkgConfig::libutf8proc ${ncursesw_ARCHIVE} ${tinfo_ARCHIVE}
            ${CMAKE_DL_LIBS})

# The compiler's dependency lists do not name the files that EMBED_FILE takes in.
file(GLOB_RECURSE embedded CONFIGURE_DEPENDS flamegraph/web/*)
file(GLOB_RECURSE sources *.c)
set_source_files_properties(${sources} PROPERTIES OBJECT_DEPENDS "${embedded}")
