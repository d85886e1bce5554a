target_sources(rpc PRIVATE listing.c lookup.c registrar.c universal.c)
