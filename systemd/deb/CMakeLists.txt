# `cpack` in the build folder makes the Debian package.
set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_CONTACT "The rpcrdmad project")
set(CPACK_PACKAGE_DESCRIPTION
	"A daemon that serves directories, or any other NFS server, over RPC-over-RDMA;
the rpcrdma tool; and librpcrdma, the same transport for other RPC programs.")
set(CPACK_STRIP_FILES ON)
set(CPACK_INSTALL_DEFAULT_DIRECTORY_PERMISSIONS
	OWNER_READ OWNER_WRITE OWNER_EXECUTE GROUP_READ GROUP_EXECUTE WORLD_READ WORLD_EXECUTE)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION net)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS ON)
# procps has the kill that the units reload with.
set(CPACK_DEBIAN_PACKAGE_DEPENDS "ibverbs-providers, procps")
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "nfs-common, rdma-core, rpcbind")
set(CPACK_DEBIAN_PACKAGE_SUGGESTS "bash-completion, libtirpc-dev")
set(CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA conffiles postinst postrm prerm triggers)
list(TRANSFORM CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA PREPEND ${CMAKE_CURRENT_SOURCE_DIR}/)
set(CPACK_DEBIAN_PACKAGE_CONTROL_STRICT_PERMISSION ON)
include(CPack)
