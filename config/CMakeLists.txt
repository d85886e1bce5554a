add_library(config STATIC
	clients.c
	clients_syntax.c
	config.c
	file.c
	flags.c
	host.c
	print.c
	problem.c
	settings.c
	types.c
	values.c
)
target_compile_definitions(config PRIVATE
	CONFIG_DEFAULT_FILE="${CMAKE_INSTALL_FULL_SYSCONFDIR}/rpcrdmad.conf")
target_link_libraries(config PRIVATE PkgConfig::INIH)
