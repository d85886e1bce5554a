add_library(placement STATIC
	nfs3.c
	nfs4.c
	placement.c
	shape.c
)
target_link_libraries(placement PUBLIC rpc)
