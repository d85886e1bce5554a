add_library(config STATIC
	clients.c
	clients_syntax.c
	host.c
	problem.c
	values.c
)
target_link_libraries(config PRIVATE PkgConfig::INIH)
