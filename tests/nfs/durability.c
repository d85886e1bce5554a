/* What is synced before a reply and what waits for whom, on the disk that disk.c plays. */
#include "tests/nfs/client.h"

#include <fcntl.h>
#include <limits.h>
#include <linux/capability.h>
#include <linux/magic.h>
#include <sys/prctl.h>
#include <sys/statfs.h>

#define CALLS 40

static char syncs[4096];
static struct handle file;

static void serve_on_disk(void)
{
	char disk[PATH_MAX + 4];
	struct statfs system;

	new_export();
	if (statfs(".", &system) || system.f_type == TMPFS_MAGIC)
		suite_skip("TMPDIR is in memory, where nothing is synced");
	snprintf(disk, sizeof(disk), "%s/..", export_path);
	setenv("DISK", disk, 1);
	setenv("LD_PRELOAD", DISK, 1);
	setenv("ASAN_OPTIONS", "verify_asan_link_order=0", 1);
	write_config(OPEN_RULE);
	start_server();
	act_as(geteuid(), getegid());
	put_file("file", "", 0666);
	REQUIRE(!mount_path(export_path, &root));
	file = find("file");
}

static unsigned int count_syncs(void)
{
	int fd = open("../syncs", O_RDONLY);
	ssize_t len = read(fd, syncs, sizeof(syncs) - 1);
	unsigned int count = 0;

	close(fd);
	syncs[MAX(len, 0)] = '\0';
	for (const char *at = syncs; *at; at++)
		count += *at == '\n';
	return count;
}

/* Whether exactly these were synced since the last time. */
static bool synced(const char *first, const char *second)
{
	unsigned int count = count_syncs();

	unlink("../syncs");
	return count == (second ? 2 : 1) && strstr(syncs, first) &&
	       (!second || strstr(syncs, second));
}

static void every_change_is_synced(void)
{
	serve_on_disk();
	CU_ASSERT(!do_write(&file, "unstable") && !count_syncs());
	CU_ASSERT(!do_commit(&file, NULL) && synced("file", NULL));
	CU_ASSERT(!do_setattr(&file, &(sattr3){ .mode = { TRUE, { 0 } } }) && synced("file", NULL));
	CU_ASSERT(!do_mkdir(&root, "dir") && synced("export", "dir"));

	struct handle dir = find("dir");

	CU_ASSERT(!do_create(&dir, "new", 0644, NULL) && synced("dir", "new"));
	CU_ASSERT(!do_symlink(&dir, "symlink", "x") && synced("dir", NULL));
	CU_ASSERT(!do_link(&file, &dir, "link") && synced("dir", "file"));
	CU_ASSERT(!do_rename(&dir, "new", &root, "new") && synced("dir", "export"));
	CU_ASSERT(!do_remove(&dir, "link") && synced("dir", NULL));

	struct handle symlink = find("dir/symlink");

	CU_ASSERT(!do_setattr(&symlink, &(sattr3){ .mtime.how = SET_TO_SERVER_TIME }) &&
		  synced("export", NULL));
}

static bool has_size(uint32_t size)
{
	fattr3 attributes = { 0 };

	return !do_getattr(&file, &attributes) && attributes.size_low == size;
}

static void stable_writes_wait_for_a_sync_that_they_share(void)
{
	static struct pending writes[CALLS];

	serve_on_disk();
	put_file("../hold", "", 0644);
	for (unsigned int i = 0; i < CALLS; i++) {
		WRITE3args args = write_args(&file, i, "x", 1, FILE_SYNC);

		send_call(&writes[i], NFSPROC3_WRITE, XDR_PROC(xdr_WRITE3args), &args);
		WAIT_UNTIL(has_size(i + 1) && count_syncs());
	}
	/* They outnumber the workers, and hold up nothing else. */
	CU_ASSERT_EQUAL(do_lookup(&root, "none", NULL), NFS3ERR_NOENT);
	for (unsigned int i = 0; i < CALLS; i++)
		CU_ASSERT(!poll_call(&writes[i]));
	REQUIRE(!unlink("../hold"));
	for (unsigned int i = 0; i < CALLS; i++) {
		WRITE3res result = { 0 };

		CU_ASSERT(!await_call(&writes[i], XDR_PROC(xdr_WRITE3res), &result));
		CU_ASSERT_EQUAL(result.WRITE3res_u.ok.committed, FILE_SYNC);
		rpc_call_release(&writes[i].rpc);
	}
	/* The first began before the others had written, so it cannot have served them. */
	CU_ASSERT(count_syncs() >= 2 && count_syncs() <= 4);
}

static void the_verifier_changes_when_writes_may_be_lost(void)
{
	uint64_t first = 0, same = 0, after_error = 0, after_restart = 0;

	serve_on_disk();

	WRITE3args stable = write_args(&file, 0, "x", 1, DATA_SYNC);

	REQUIRE(!do_commit(&file, &first) && !do_write(&file, "x") && !do_commit(&file, &same));
	put_file("../fail", "", 0644);
	CU_ASSERT_EQUAL(do_commit(&file, NULL), NFS3ERR_IO);
	CU_ASSERT_EQUAL(CALL(WRITE, WRITE3args, &stable, WRITE3res, &(WRITE3res){ 0 }), NFS3ERR_IO);
	CU_ASSERT_EQUAL(do_mkdir(&root, "dir"), NFS3ERR_IO);
	REQUIRE(!unlink("../fail") && !do_commit(&file, &after_error));
	restart();
	REQUIRE(!do_commit(&file, &after_restart));
	CU_ASSERT(first == same && after_error != first);
	CU_ASSERT(after_restart != first && after_restart != after_error);
}

static bool verifier_is_not(uint64_t old)
{
	uint64_t now = old;

	return !do_commit(&file, &now) && now != old;
}

static void an_idle_file_is_written_back_before_it_is_closed(void)
{
	uint64_t first = 0;

	serve_on_disk();
	REQUIRE(!do_commit(&file, &first) && synced("file", NULL) && !do_write(&file, "x"));
	put_file("../fail", "", 0644);
	WAIT_UNTIL(server_logged("Input/output error"));
	REQUIRE(!unlink("../fail"));
	WAIT_UNTIL(verifier_is_not(first));
}

static void a_walk_holds_up_only_the_calls_that_need_it(void)
{
	static struct pending waiting[CALLS];

	/* As in a container. An ordinary user has not got it to begin with. */
	prctl(PR_CAPBSET_DROP, CAP_DAC_READ_SEARCH);
	serve_on_disk();
	restart();
	put_file("../hold", "", 0644);

	rpc_bytes args = bytes_of(&file);

	REQUIRE(server_logged("through an index") && !do_getattr(&root, NULL));
	for (unsigned int i = 0; i < CALLS; i++)
		send_call(&waiting[i], NFSPROC3_GETATTR, XDR_PROC(xdr_rpc_bytes), &args);
	WAIT_UNTIL(!do_lookup(&root, ".", NULL) && count_syncs());
	CU_ASSERT(do_lookup(&root, "none", NULL) == NFS3ERR_NOENT && !poll_call(&waiting[0]));
	REQUIRE(!unlink("../hold"));
	for (unsigned int i = 0; i < CALLS; i++) {
		CU_ASSERT(!await_call(&waiting[i], XDR_PROC(xdr_GETATTR3res), &(GETATTR3res){ 0 }));
		rpc_call_release(&waiting[i].rpc);
	}
	CU_ASSERT_EQUAL(count_syncs(), 1);
}

/* The last case gives up a capability for good. */
CU_TestInfo cases[] = {
	CASE(every_change_is_synced),
	CASE(stable_writes_wait_for_a_sync_that_they_share),
	CASE(the_verifier_changes_when_writes_may_be_lost),
	CASE(an_idle_file_is_written_back_before_it_is_closed),
	CASE(a_walk_holds_up_only_the_calls_that_need_it),
	CU_TEST_INFO_NULL,
};
