#include "daemon/nfs/fs/index.h"

#include "tests/suite.h"

#include <errno.h>

#define ROOT 1
#define SMALL 8192

static char room[PATH_MAX];
static const char *path;

static void the_least_used_goes_and_its_directory_stays(void)
{
	struct index *index = index_create(ROOT, SMALL);
	unsigned int kept = 0;

	REQUIRE(index);
	index_note(index, 2, ROOT, "dir");
	for (uint64_t inode = 3; inode < 10000; inode++)
		index_note(index, inode, 2, "file");
	CU_ASSERT(!index_offer(index, 10000, 2, "file"));
	CU_ASSERT(!index_find(index, 9999, 0, room, &path) && !strcmp(path, "dir/file"));
	for (uint64_t inode = 3; inode <= 10000; inode++)
		kept += !index_find(index, inode, 0, room, &path);
	CU_ASSERT(kept > 10 && kept < SMALL / 32);
	index_destroy(index);
}

static void a_cycle_is_a_miss_and_a_grave_is_for_one_handle(void)
{
	struct index *index = index_create(ROOT, SMALL);

	REQUIRE(index);
	index_note(index, 2, 3, "a");
	index_note(index, 3, 2, "b");
	CU_ASSERT_EQUAL(index_find(index, 2, 0, room, &path), -ENOENT);
	index_bury(index, 2, 77);
	CU_ASSERT_EQUAL(index_find(index, 2, 77, room, &path), -ESTALE);
	CU_ASSERT_EQUAL(index_find(index, 2, 78, room, &path), -ENOENT);
	CU_ASSERT(!index_find(index, ROOT, 0, room, &path) && !strcmp(path, "."));
	index_destroy(index);
}

CU_TestInfo cases[] = {
	CASE(the_least_used_goes_and_its_directory_stays),
	CASE(a_cycle_is_a_miss_and_a_grave_is_for_one_handle),
	CU_TEST_INFO_NULL,
};
