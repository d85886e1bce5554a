add_suite(config_clients SOURCES clients.c LIBRARIES config xprt)
add_suite(config_values SOURCES values.c LIBRARIES config)
add_suite(config_file SOURCES config.c LIBRARIES config)
