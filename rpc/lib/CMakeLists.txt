include(CMakePackageConfigHelpers)

add_library(librpcrdma SHARED
	client.c
	context.c
	direct.c
	request.c
	service.c
	setup.c
	tirpc/channel.c
	tirpc/clnt.c
	tirpc/shared_loop.c
	tirpc/span_stream.c
	tirpc/svc_connection.c
	tirpc/svc_listener.c
)
set(symbols ${CMAKE_CURRENT_SOURCE_DIR}/rpcrdma.map)
set_target_properties(librpcrdma PROPERTIES OUTPUT_NAME rpcrdma EXPORT_NAME rpcrdma
	VERSION ${PROJECT_VERSION} SOVERSION 0 PUBLIC_HEADER rpcrdma.h LINK_DEPENDS ${symbols})
add_library(rpcrdma::rpcrdma ALIAS librpcrdma)
target_include_directories(librpcrdma INTERFACE $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}>)
target_link_options(librpcrdma PRIVATE LINKER:--version-script=${symbols},--no-undefined,--as-needed)
target_link_libraries(librpcrdma PRIVATE rpc
	INTERFACE $<BUILD_INTERFACE:PkgConfig::TIRPC> $<INSTALL_INTERFACE:PkgConfig::RPCRDMA_TIRPC>)

# The paths in the pkg-config file are relative to it, so that they hold under any prefix.
file(RELATIVE_PATH pc_to_prefix ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig ${CMAKE_INSTALL_PREFIX})
file(RELATIVE_PATH prefix_to_libdir ${CMAKE_INSTALL_PREFIX} ${CMAKE_INSTALL_FULL_LIBDIR})
file(RELATIVE_PATH prefix_to_includedir ${CMAKE_INSTALL_PREFIX} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
configure_file(librpcrdma.pc.in librpcrdma.pc @ONLY)
write_basic_package_version_file(rpcrdma-config-version.cmake COMPATIBILITY SameMajorVersion)

set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/rpcrdma)
install(TARGETS librpcrdma EXPORT rpcrdma-targets
	LIBRARY COMPONENT library
	PUBLIC_HEADER COMPONENT library
	INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(EXPORT rpcrdma-targets NAMESPACE rpcrdma:: DESTINATION ${package_dir} COMPONENT library)
install(FILES rpcrdma-config.cmake ${CMAKE_CURRENT_BINARY_DIR}/rpcrdma-config-version.cmake
	DESTINATION ${package_dir} COMPONENT library)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/librpcrdma.pc
	DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig COMPONENT library)
