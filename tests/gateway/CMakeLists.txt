add_library(gateway_messages STATIC invent.c messages.c)
target_link_libraries(gateway_messages PUBLIC placement suite)

add_suite(placement SOURCES placement.c LIBRARIES gateway_messages)

add_executable(placement_samples samples.c)
target_link_libraries(placement_samples PRIVATE gateway_messages)
add_script(placement_shapes host shapes $<TARGET_FILE:placement_samples>)

add_library(gateway_rig STATIC rig.c)
target_link_libraries(gateway_rig PUBLIC gateway gateway_messages)

add_suite(gateway_relay SOURCES relay.c LIBRARIES gateway_rig)
add_suite(gateway_links SOURCES links.c LIBRARIES gateway_rig)
add_suite(gateway_routes SOURCES routes.c LIBRARIES gateway_rig)

add_script(gateway_on_host host on-host)
add_script(gateway_to_ganesha guest to-ganesha)
add_script(gateway_to_kernel guest to-kernel)
add_script(gateway_onto_rdma guest onto-rdma)
add_script(gateway_on_verbs guest on-verbs)
set_tests_properties(gateway_to_ganesha gateway_to_kernel gateway_onto_rdma PROPERTIES COST 60)
