target_sources(rpcrdma PRIVATE
	command.c
	driver.c
	files.c
	histogram.c
	operations.c
	pattern.c
	report.c
	session.c
)
