add_suite(dispatch SOURCES dispatch.c LIBRARIES rpc)
add_suite(messages SOURCES messages.c LIBRARIES rpc)
