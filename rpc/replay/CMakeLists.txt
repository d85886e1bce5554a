target_sources(rpc PRIVATE replay.c)
target_link_libraries(rpc PRIVATE PkgConfig::ISAL)
