/* Our copy of a description's locks, against what the kernel says of them. */
#include "daemon/nfs/locks/ranges.h"

#include "tests/suite.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#define BYTES 24

static const short types[] = { F_RDLCK, F_WRLCK, F_UNLCK };

static struct range random_range(unsigned int type_count)
{
	struct range range;

	REQUIRE(range_init(&range, suite_random() % BYTES, suite_random() % 8,
			   types[suite_random() % type_count]));
	return range;
}

static struct flock kernel(int fd, int command, const struct range *range)
{
	struct flock lock = { .l_type = range->type,
			      .l_start = range->first,
			      .l_len = range_length(range) };

	REQUIRE(fcntl(fd, command, &lock) == 0);
	return lock;
}

static void set(struct ranges *ranges, const struct range *range)
{
	unsigned int before = ranges->count;
	bool grows = ranges_would_grow(ranges, range);

	REQUIRE(ranges_reserve(ranges, 1));
	ranges_set(ranges, range);
	CU_ASSERT_EQUAL(ranges->count > before, grows);
}

static void expect_agreement(const struct ranges *ranges, int other, const struct range *wanted)
{
	const struct range *ours = ranges_conflict(ranges, wanted);
	struct flock theirs = kernel(other, F_OFD_GETLK, wanted);

	REQUIRE(!ours == (theirs.l_type == F_UNLCK));
	REQUIRE(!ours || (ours->type == theirs.l_type && ours->first == theirs.l_start &&
			  range_length(ours) == (uint64_t)theirs.l_len));
}

static void random_changes_and_undos_agree_with_the_kernel(void)
{
	struct ranges ranges = { 0 };
	int fd = memfd_create("ranges", 0);
	char path[32];

	snprintf(path, sizeof(path), "/proc/self/fd/%d", fd);

	int other = open(path, O_RDWR);

	REQUIRE(fd >= 0 && other >= 0);
	for (int round = 0; round < 20000; round++) {
		struct range range = random_range(3);
		unsigned int count;
		struct range *undo = ranges_snapshot(&ranges, &range, &count);

		REQUIRE(undo);
		set(&ranges, &range);
		if (round % 3)
			kernel(fd, F_OFD_SETLK, &range);
		else
			for (unsigned int i = 0; i < count; i++)
				set(&ranges, &undo[i]);
		free(undo);
		for (int probe = 0; probe < 4; probe++) {
			range = random_range(2);
			expect_agreement(&ranges, other, &range);
		}
	}
	free(ranges.items);
	close(other);
	close(fd);
}

static void offsets_past_the_largest_are_refused(void)
{
	struct range range;

	CU_ASSERT(range_init(&range, RANGE_END, 1, F_RDLCK));
	CU_ASSERT(range_init(&range, 0, RANGE_END + 1ULL, F_RDLCK) && range.last == RANGE_END);
	CU_ASSERT_FALSE(range_init(&range, RANGE_END, 2, F_RDLCK));
	CU_ASSERT_FALSE(range_init(&range, RANGE_END + 1ULL, 0, F_RDLCK));
	CU_ASSERT_FALSE(range_init(&range, 2, UINT64_MAX, F_RDLCK));
}

CU_TestInfo cases[] = {
	CASE(random_changes_and_undos_agree_with_the_kernel),
	CASE(offsets_past_the_largest_are_refused),
	CU_TEST_INFO_NULL,
};
