/* What each procedure does. The kernel's server passes these too. */
#include "tests/nfs/client.h"

#include <fcntl.h>
#include <limits.h>
#include <sys/stat.h>
#include <sys/statvfs.h>

static uint8_t data[MIB], stored[MIB + 1];

static bool holds(const char *path, const void *expected, size_t len)
{
	int fd = open(path, O_RDONLY);
	ssize_t got = read(fd, stored, sizeof(stored));

	close(fd);
	return got == (ssize_t)len && !memcmp(stored, expected, len);
}

static void write_at_start(const struct handle *file, const void *bytes, uint32_t len)
{
	WRITE3args args = write_args(file, 0, bytes, len, UNSTABLE);
	WRITE3res result = { 0 };
	const WRITE3resok *ok = &result.WRITE3res_u.ok;

	REQUIRE(!CALL(WRITE, WRITE3args, &args, WRITE3res, &result) && ok->count == len);
	REQUIRE(ok->wcc.after.post_op_attr_u.attributes.size_low == len);
}

static void writes_of_every_small_length_store_exactly_their_bytes(void)
{
	struct handle file;

	serve(OPEN_RULE);
	REQUIRE(!do_create(&root, "file", 0644, &file) && !do_write(&file, "abcdef"));
	REQUIRE(holds("file", "abcdef", 6) && !truncate("file", 0));
	suite_random_bytes(data, 16 * KIB);
	for (uint32_t len = 1; len <= 8200; len += getenv("DRIVER") ? 41 : 1) {
		write_at_start(&file, data + len % 7, len);
		REQUIRE(holds("file", data + len % 7, len));
	}
}

static void reads_have_the_exact_length(void)
{
	static const uint32_t sizes[] = { 1, 4097, 32769, MIB - 1 };
	struct handle file;
	READ3resok got;

	serve(OPEN_RULE);
	REQUIRE(!do_create(&root, "file", 0644, &file) && reads_as(&file, ""));
	suite_random_bytes(data, sizeof(data));
	for (size_t i = 0; i < ARRAY_SIZE(sizes); i++) {
		write_at_start(&file, data, sizes[i]);
		REQUIRE(!do_read(&file, 0, MIB, &got) && got.eof && got.count == sizes[i]);
		REQUIRE(got.data.len == sizes[i] && !memcmp(got.data.data, data, sizes[i]));
		REQUIRE(!do_read(&file, 1, sizes[i], &got) && got.eof && got.count == sizes[i] - 1);
		REQUIRE(!got.count || !memcmp(got.data.data, data + 1, got.count));
		REQUIRE(!do_read(&file, sizes[i], MIB, &got) && got.eof && !got.count);
	}
	REQUIRE(!do_read(&file, 5, 100, &got) && !got.eof && !memcmp(got.data.data, data + 5, 100));
	REQUIRE(!do_read(&file, UINT64_MAX - 1, 100, &got) && !got.count);
	CU_ASSERT_EQUAL(do_read(&root, 0, MIB, NULL), NFS3ERR_ISDIR);
}

static void reads_over_tcp_too(void)
{
	use_tcp = true;
	reads_have_the_exact_length();
	use_tcp = false;
}

static void long_symlinks_are_read_back(void)
{
	static const uint32_t sizes[] = { 1, 1023, 1025, 4095 };
	char target[PATH_MAX];

	serve(OPEN_RULE);
	for (size_t i = 0; i < ARRAY_SIZE(sizes); i++) {
		READLINK3res result = { 0 };
		const rpc_direct *got = &result.READLINK3res_u.ok.target;

		memset(target, 'x', sizes[i]);
		target[sizes[i]] = '\0';
		REQUIRE(!do_symlink(&root, "link", target));

		struct handle link = find("link");
		rpc_bytes args = bytes_of(&link);

		REQUIRE(!CALL(READLINK, rpc_bytes, &args, READLINK3res, &result) && got->data);
		CU_ASSERT(got->len == sizes[i] && !memcmp(got->data, target, sizes[i]));
		REQUIRE(!do_remove(&root, "link"));
	}
}

static nfsstat3 create_exclusively(uint64_t verifier)
{
	return do_create_how(&root, "file", &(createhow3){ EXCLUSIVE, { .verifier = verifier } },
			     NULL);
}

static void exclusive_create_is_repeatable(void)
{
	serve(OPEN_RULE);
	CU_ASSERT_EQUAL(create_exclusively(0xfedcba98f654328f), NFS3_OK);
	CU_ASSERT_EQUAL(create_exclusively(0xfedcba98f654328f), NFS3_OK);
	CU_ASSERT_EQUAL(create_exclusively(0xfedcba98f654338f), NFS3ERR_EXIST);
	if (!setting_is("kernel"))
		CU_ASSERT_EQUAL(create_exclusively(0x7edcba98f654328f), NFS3ERR_EXIST);
}

static void unchecked_create_sets_only_the_size_of_what_exists(void)
{
	createhow3 how = { UNCHECKED, { { .mode = { TRUE, { 0600 } }, .size = { TRUE, { 0 } } } } };
	struct handle file;
	fattr3 attributes = { 0 };

	serve(OPEN_RULE);
	REQUIRE(!do_create(&root, "file", 0666, &file) && !do_write(&file, "text"));
	CU_ASSERT_EQUAL(do_create(&root, "file", 0666, NULL), NFS3ERR_EXIST);
	REQUIRE(!do_create_how(&root, "file", &how, NULL) && !do_getattr(&file, &attributes));
	CU_ASSERT(attributes.mode == 0666 && !attributes.size_low);
}

static void attributes_are_set_unless_the_guard_fails(void)
{
	SETATTR3args args = { .attributes = { .mode = { TRUE, { 0640 } },
					      .size = { TRUE, { 5ULL << 30 } },
					      .mtime = { SET_TO_CLIENT_TIME, { { 1234, 5678 } } } },
			      .guard = { TRUE, { { 1, 2 } } } };
	struct handle file;
	struct stat local = { 0 };
	fattr3 now = { 0 };

	serve(OPEN_RULE);
	REQUIRE(!do_create(&root, "file", 0666, &file) && !do_getattr(&file, &now));
	args.object = bytes_of(&file);
	CU_ASSERT_EQUAL(CALL(SETATTR, SETATTR3args, &args, wccstat3, &(wccstat3){ 0 }),
			NFS3ERR_NOT_SYNC);
	args.guard.sattrguard3_u.ctime = (nfstime3){ now.ctime_seconds, now.ctime_nseconds };
	REQUIRE(!CALL(SETATTR, SETATTR3args, &args, wccstat3, &(wccstat3){ 0 }));
	REQUIRE(!stat("file", &local) && !do_getattr(&file, &now));
	CU_ASSERT(local.st_mode == (S_IFREG | 0640) && NFS3_JOIN(&now, size) == 5ULL << 30);
	CU_ASSERT(local.st_mtim.tv_sec == 1234 && now.mtime_nseconds == 5678);
	CU_ASSERT_EQUAL(NFS3_JOIN(&now, fileid), local.st_ino);
}

static void an_owner_may_use_its_file_whatever_the_mode(void)
{
	serve(OPEN_RULE);
	put_file("file", "old", 0);
	if (!geteuid()) {
		REQUIRE(!chown("file", 1000, 1000));
		act_as(1000, 1000);
	}

	struct handle file = find("file");
	struct stat local = { 0 };

	CU_ASSERT(reads_as(&file, "old") && !do_write(&file, "new") && !do_commit(&file, NULL));
	CU_ASSERT(reads_as(&file, "new") && !do_access(&file, ACCESS3_READ | ACCESS3_MODIFY));
	CU_ASSERT(!stat("file", &local) && local.st_mode == S_IFREG);
}

static void names_change_or_fail_with_the_usual_errors(void)
{
	struct handle file;
	fattr3 attributes = { 0 };

	serve(OPEN_RULE);
	REQUIRE(!do_mkdir(&root, "dir") && !do_create(&root, "file", 0644, &file));

	struct handle dir = find("dir");
	MKNOD3args fifo = { { bytes_of(&dir), text_of("fifo") }, { .type = NF3FIFO } };

	REQUIRE(!do_link(&file, &dir, "link") && !do_getattr(&file, &attributes));
	CU_ASSERT_EQUAL(attributes.nlink, 2);
	CU_ASSERT_EQUAL(CALL(MKNOD, MKNOD3args, &fifo, CREATE3res, &(CREATE3res){ 0 }), NFS3_OK);
	fifo.what.type = NF3REG;
	CU_ASSERT_EQUAL(CALL(MKNOD, MKNOD3args, &fifo, CREATE3res, &(CREATE3res){ 0 }),
			NFS3ERR_BADTYPE);
	CU_ASSERT_EQUAL(do_link(&file, &dir, "link"), NFS3ERR_EXIST);
	CU_ASSERT_EQUAL(do_mkdir(&root, "file"), NFS3ERR_EXIST);
	CU_ASSERT_EQUAL(do_mkdir(&root, ".."), NFS3ERR_EXIST);
	CU_ASSERT_EQUAL(do_mkdir(&file, "x"), NFS3ERR_NOTDIR);
	CU_ASSERT_EQUAL(do_lookup(&root, "none", NULL), NFS3ERR_NOENT);
	CU_ASSERT_EQUAL(do_rmdir(&root, "dir"), NFS3ERR_NOTEMPTY);
	CU_ASSERT_EQUAL(do_rmdir(&root, "file"), NFS3ERR_NOTDIR);
	CU_ASSERT_EQUAL(do_remove(&root, "dir"), NFS3ERR_ISDIR);
	CU_ASSERT_EQUAL(do_rename(&root, "dir", &dir, "inside"), NFS3ERR_INVAL);
	REQUIRE(!do_remove(&dir, "link") && !do_rename(&root, "file", &dir, "fifo"));
	CU_ASSERT(reads_as(&file, "") && !do_remove(&dir, "fifo") && !do_rmdir(&root, "dir"));
}

static void the_file_system_is_described(void)
{
	FSSTAT3res usage = { 0 };
	FSINFO3res info = { 0 };
	PATHCONF3res limits = { 0 };
	struct statvfs local = { 0 };

	serve(OPEN_RULE);

	rpc_bytes args = bytes_of(&root);

	REQUIRE(!CALL(FSSTAT, rpc_bytes, &args, FSSTAT3res, &usage) && !statvfs(".", &local));
	CU_ASSERT_EQUAL(usage.FSSTAT3res_u.ok.tbytes, local.f_blocks * local.f_frsize);
	REQUIRE(!CALL(FSINFO, rpc_bytes, &args, FSINFO3res, &info));
	CU_ASSERT(info.FSINFO3res_u.ok.rtmax == MIB && info.FSINFO3res_u.ok.wtmax == MIB);
	REQUIRE(!CALL(PATHCONF, rpc_bytes, &args, PATHCONF3res, &limits));
	CU_ASSERT_EQUAL(limits.PATHCONF3res_u.ok.name_max, NAME_MAX);
}

static void a_directory_below_an_export_can_be_mounted(void)
{
	char path[PATH_MAX + 16];
	struct handle mounted;
	next_name3 first = { 0 };

	serve(OPEN_RULE);
	REQUIRE(!mkdir("a", 0700) && !mkdir("a/b", 0700));
	put_file("a/b/file", "", 0644);
	snprintf(path, sizeof(path), "%s//a/./b/", export_path);
	REQUIRE(!mount_path(path, &mounted));
	CU_ASSERT_EQUAL(do_lookup(&mounted, "file", NULL), NFS3_OK);
	snprintf(path, sizeof(path), "%s/none", export_path);
	CU_ASSERT_EQUAL(mount_path(path, NULL), MNT3ERR_NOENT);
	CU_ASSERT_EQUAL(mount_path("/etc", NULL), MNT3ERR_ACCES);
	call_mount(MOUNTPROC3_EXPORT, NULL, XDR_PROC(xdr_next_name3), &first);
	REQUIRE(first.follows);
	CU_ASSERT(!memcmp(first.next_name3_u.name.data, export_path, first.next_name3_u.name.len));
}

/* Each answer is asked for twice beforehand, so that it is one that the server keeps. */
static void local_changes_show_in_the_next_call(void)
{
	struct handle before, after;

	serve(OPEN_RULE);
	put_file("file", "one", 0644);
	put_file("other", "other", 0644);
	let_files_settle();
	for (int i = 0; i < 2; i++)
		REQUIRE(!do_lookup(&root, "file", &before) && reads_as(&before, "one") &&
			!do_access(&before, ACCESS3_EXECUTE));
	put_file("file", "longer", 0644);
	CU_ASSERT(reads_as(&before, "longer"));
	REQUIRE(!chmod("file", 0755));
	CU_ASSERT(do_access(&before, ACCESS3_EXECUTE));
	for (int i = 0; i < 200; i++) {
		REQUIRE(!renameat2(AT_FDCWD, "file", AT_FDCWD, "other", RENAME_EXCHANGE));
		REQUIRE(!do_lookup(&root, "file", &after) && same_handle(&before, &after) == i % 2);
	}
	REQUIRE(!unlink("file"));
	CU_ASSERT_EQUAL(do_lookup(&root, "file", NULL), NFS3ERR_NOENT);
}

CU_TestInfo cases[] = {
	CASE(writes_of_every_small_length_store_exactly_their_bytes),
	CASE(reads_have_the_exact_length),
	CASE(reads_over_tcp_too),
	CASE(long_symlinks_are_read_back),
	CASE(exclusive_create_is_repeatable),
	CASE(unchecked_create_sets_only_the_size_of_what_exists),
	CASE(attributes_are_set_unless_the_guard_fails),
	CASE(an_owner_may_use_its_file_whatever_the_mode),
	CASE(names_change_or_fail_with_the_usual_errors),
	CASE(the_file_system_is_described),
	CASE(a_directory_below_an_export_can_be_mounted),
	CASE(local_changes_show_in_the_next_call),
	CU_TEST_INFO_NULL,
};
