# A project of its own, built against the installed library.
cmake_minimum_required(VERSION 3.21)
project(rpcrdma_examples LANGUAGES C)

if(NOT TARGET rpcrdma::rpcrdma)
	find_package(rpcrdma REQUIRED)
endif()

add_custom_command(OUTPUT sum.h sum_xdr.c sum_clnt.c sum_svc.c
	COMMAND ${CMAKE_COMMAND} -E copy ${CMAKE_CURRENT_SOURCE_DIR}/sum.x sum.x
	COMMAND rpcgen -h sum.x > sum.h
	COMMAND rpcgen -c sum.x > sum_xdr.c
	COMMAND rpcgen -l sum.x > sum_clnt.c
	COMMAND rpcgen -m sum.x > sum_svc.c
	DEPENDS sum.x)
add_library(sum_stubs STATIC sum.h sum_xdr.c sum_clnt.c sum_svc.c)
target_compile_options(sum_stubs PRIVATE -w)
target_include_directories(sum_stubs SYSTEM PUBLIC ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(sum_stubs PUBLIC rpcrdma::rpcrdma)

add_executable(sum_server sum_server.c)
target_link_libraries(sum_server PRIVATE sum_stubs)
add_executable(sum_client sum_client.c)
target_link_libraries(sum_client PRIVATE sum_stubs)

add_executable(async_echo async_echo.c)
target_link_libraries(async_echo PRIVATE rpcrdma::rpcrdma)
