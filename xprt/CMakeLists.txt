add_library(xprt STATIC
	base/address.c
	base/log.c
	base/text.c
)
target_link_libraries(xprt PUBLIC PkgConfig::EVENT Threads::Threads PRIVATE PkgConfig::ISAL)
add_parts(verbs)
