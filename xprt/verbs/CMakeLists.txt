target_sources(xprt PRIVATE
	adapter.c
	channel.c
	device.c
	endpoint.c
	listener.c
	post.c
	provider.c
	window.c
)
target_link_libraries(xprt PUBLIC PkgConfig::VERBS)
