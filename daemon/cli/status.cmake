target_sources(rpcrdma PRIVATE status.c status_fetch.c status_print.c)
target_link_libraries(rpcrdma PRIVATE places)
