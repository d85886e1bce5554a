pkg_check_modules(CUNIT REQUIRED IMPORTED_TARGET cunit)

add_library(suite STATIC suite.c)
target_link_libraries(suite PUBLIC PkgConfig::CUNIT)

# add_suite(NAME SOURCES ... LIBRARIES ...): a CUnit program, which sanitizer builds run too.
function(add_suite name)
	cmake_parse_arguments(arg "" "" "SOURCES;LIBRARIES" ${ARGN})
	add_executable(test_${name} ${arg_SOURCES})
	target_link_libraries(test_${name} PRIVATE suite ${arg_LIBRARIES})
	add_test(NAME ${name} COMMAND test_${name})
	set_tests_properties(${name} PROPERTIES LABELS unit TIMEOUT 180 SKIP_RETURN_CODE 77)
endfunction()

# add_script(NAME LABEL SCRIPT ARG...): an end-to-end test. LABEL is "host" or "guest".
function(add_script name label script)
	add_test(NAME ${name} COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/${script} ${ARGN})
	set_tests_properties(${name} PROPERTIES LABELS ${label} TIMEOUT 600 SKIP_RETURN_CODE 77
		ENVIRONMENT BUILD=${PROJECT_BINARY_DIR})
endfunction()

add_subdirectory(guest)
add_subdirectory(xprt)
add_subdirectory(rpc)
add_subdirectory(requester)
add_subdirectory(transport)
add_subdirectory(nfs)
add_subdirectory(locks)
add_subdirectory(library)
add_subdirectory(tool)
add_subdirectory(gateway)
add_subdirectory(service)
add_subdirectory(faults)
add_subdirectory(fuzz)
add_subdirectory(bench)
