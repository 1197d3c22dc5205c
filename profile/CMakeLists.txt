prof_dependency(zstd zstd.h libzstd-dev)
prof_dependency(z zlib.h zlib1g-dev)
prof_folder(prof_base dependency::zstd dependency::z)
