add_executable(rpcrdma
	command.c
	json.c
	main.c
)
target_link_libraries(rpcrdma PRIVATE rpc m)
set_target_properties(rpcrdma PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
install(TARGETS rpcrdma)

if(EXISTS ${CMAKE_CURRENT_SOURCE_DIR}/status.cmake)
	include(status.cmake)
	target_compile_definitions(rpcrdma PRIVATE HAVE_STATUS)
endif()
