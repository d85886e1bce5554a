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

