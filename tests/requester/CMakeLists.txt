add_library(requester_rig STATIC relay.c rig.c server.c)
target_link_libraries(requester_rig PUBLIC rpc suite)

add_suite(requester_queue SOURCES queue.c LIBRARIES requester_rig)
add_suite(requester_cuts SOURCES cuts.c LIBRARIES requester_rig)
add_suite(requester_failures SOURCES failures.c LIBRARIES requester_rig)
target_link_options(test_requester_failures PRIVATE
	LINKER:--wrap=malloc,--wrap=calloc,--wrap=realloc,--wrap=aligned_alloc,--wrap=mmap)
