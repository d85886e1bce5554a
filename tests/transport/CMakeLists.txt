add_executable(io_lengths io_lengths.c)
add_library(strict_adapter MODULE strict_adapter.c)
target_link_libraries(strict_adapter PRIVATE PkgConfig::VERBS)

add_script(linux_client_iwarp guest builtin-server)
add_script(linux_client_rxe guest verbs-server rxe)
add_script(linux_client_siw guest verbs-server siw)
add_script(transport_rxe guest verbs-suite rxe)
add_script(transport_siw guest verbs-suite siw)
set_tests_properties(linux_client_iwarp linux_client_rxe linux_client_siw transport_rxe
	transport_siw PROPERTIES COST 50)
