prof_package(libzstd libzstd-dev)
prof_package(zlib zlib1g-dev)
prof_package(libdeflate libdeflate-dev)
prof_folder(prof_base PkgConfig::libzstd PkgConfig::zlib PkgConfig::libdeflate)
