#include "tests/library/common.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

const uint32_t test_sizes[] = { 0,    1,    64,	   1021,    8000, 8101,
				8140, 8192, 65537, MIB - 1, MIB,  UINT32_MAX };

__attribute__((constructor)) static void choose_provider(void)
{
	setenv("RPCRDMA_PROVIDER", "iwarp", false);
}

bool on_verbs(void)
{
	const char *provider = getenv("RPCRDMA_PROVIDER");

	return provider && !strcmp(provider, "verbs");
}

const char *test_host(void)
{
	const char *host = getenv("TEST_HOST");

	return host ? host : "127.0.0.1";
}

struct url url_at(const char *scheme, unsigned int port)
{
	struct url url;

	snprintf(url.text, sizeof(url.text), "%s://%s:%u", scheme, test_host(), port);
	return url;
}

char *pattern(void)
{
	static char bytes[2 * MIB];
	static bool made;

	if (!made) {
		suite_random_bytes(bytes, sizeof(bytes));
		made = true;
	}
	return bytes;
}

void starve_of_descriptors(bool (*attempt)(void))
{
	int real_stderr = dup(STDERR_FILENO);
	int printed = memfd_create("stderr", 0);
	struct rlimit usual;
	bool succeeded = false;
	rlim_t spare = 0;

	REQUIRE(real_stderr >= 0 && printed >= 0 && !getrlimit(RLIMIT_NOFILE, &usual));
	dup2(printed, STDERR_FILENO);
	for (; !succeeded && spare < 64; spare++) {
		struct rlimit few = { (rlim_t)printed + 1 + spare, usual.rlim_max };

		setrlimit(RLIMIT_NOFILE, &few);
		succeeded = attempt();
		setrlimit(RLIMIT_NOFILE, &usual);
	}
	dup2(real_stderr, STDERR_FILENO);
	CU_ASSERT(succeeded && spare > 1);
	CU_ASSERT_EQUAL(lseek(printed, 0, SEEK_END), 0);
	close(printed);
	close(real_stderr);
}

/* Without one, rdma-core finds no device. */
bool means_no_descriptor(int error)
{
	return error == EMFILE || (error == ENODEV && on_verbs());
}
