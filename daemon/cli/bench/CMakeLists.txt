add_library(measuring STATIC histogram.c pattern.c)

target_link_libraries(rpcrdma PRIVATE measuring)
target_sources(rpcrdma PRIVATE
	command.c
	driver.c
	files.c
	operations.c
	report.c
	session.c
)
