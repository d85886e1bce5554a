add_parts(nfs gateway cli)
