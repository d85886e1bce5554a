add_protocol(nfs41)

add_executable(rpcrdma
	command.c
	copy.c
	doctor.c
	events.c
	explain.c
	format.c
	get.c
	info.c
	json.c
	ls.c
	main.c
	mount.c
	nfs.c
	ping.c
	put.c
	remote.c
)
target_link_libraries(rpcrdma PRIVATE rpc nfs3_xdr mount3_xdr nfs41_xdr PkgConfig::VERBS m)
set_target_properties(rpcrdma PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
add_subdirectory(bench)

install(TARGETS rpcrdma)
install(FILES rpcrdma.bash DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions
	RENAME rpcrdma)

if(EXISTS ${CMAKE_CURRENT_SOURCE_DIR}/status.cmake)
	include(status.cmake)
	target_compile_definitions(rpcrdma PRIVATE HAVE_STATUS)
endif()
