prof_package(libutf8proc libutf8proc-dev)
prof_folder(prof_analysis PkgConfig::libutf8proc)

# The compiler's dependency lists do not name the files that EMBED_FILE takes in.
file(GLOB_RECURSE embedded CONFIGURE_DEPENDS flamegraph/web/*)
file(GLOB_RECURSE sources *.c)
set_source_files_properties(${sources} PROPERTIES OBJECT_DEPENDS "${embedded}")
