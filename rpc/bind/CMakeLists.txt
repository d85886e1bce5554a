target_sources(rpc PRIVATE lookup.c)
