# The units name the program alone: systemd looks for it under /usr/local and /usr.
install(FILES rpcrdmad.service rpcrdmad-gateway.service DESTINATION lib/systemd/system)

add_subdirectory(deb)
