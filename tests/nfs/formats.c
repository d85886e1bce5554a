/* Version 1 of the key and of handles, spelled out as docs/formats.md has them. */
#include "daemon/nfs/fs/handle.h"
#include "tests/nfs/client.h"

#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <sys/stat.h>

#define KEY_PATH "../state/handle-key"
#define KEY_SIZE 48
#define SECRET "0123456789abcdef"

static const uint8_t key_file[KEY_SIZE + 1] =
	"rpcrdmad-key\0\0\0\1" SECRET
	"\x1f\xc0\x47\x82\xd8\x98\x81\x14\x2c\x86\x6f\x12\x6e\x9b\x9d\xd9";

static void store_key(const void *bytes, size_t len)
{
	int fd = open(KEY_PATH, O_WRONLY | O_CREAT | O_TRUNC, 0600);

	REQUIRE(write(fd, bytes, len) == (ssize_t)len && !close(fd));
}

static void a_handle_is_laid_out_as_in_version_1(void)
{
	union {
		struct file_handle head;
		uint8_t room[sizeof(struct file_handle) + MAX_HANDLE_SZ];
	} kernel = { .head.handle_bytes = MAX_HANDLE_SZ };
	struct handle built = { .data = { 1, 1 } };
	uint8_t name[8 + PATH_MAX], id[8];
	struct stat top = { 0 }, file = { 0 };
	int mount_id;

	new_export();
	put_file("file", "text", 0644);
	if (name_to_handle_at(AT_FDCWD, "file", &kernel.head, &mount_id, 0))
		suite_skip("the file system of TMPDIR has no handles");
	REQUIRE(!stat(".", &top) && !stat("file", &file));
	memcpy(store_be64(name, top.st_ino), export_path, strlen(export_path) + 1);
	crypto_shorthash_siphash24(id, name, 8 + strlen(export_path), (const uint8_t *)SECRET);
	memcpy(built.data + 2, id + 2, 6);
	store_be32(store_be64(built.data + 8, file.st_ino), kernel.head.handle_type);
	memcpy(built.data + 20, kernel.head.f_handle, kernel.head.handle_bytes);
	built.len = 20 + kernel.head.handle_bytes + 8;
	crypto_shorthash_siphash24(built.data + built.len - 8, built.data, built.len - 8,
				   (const uint8_t *)SECRET);

	store_key(key_file, KEY_SIZE);
	write_config(OPEN_RULE);
	start_server();
	act_as(geteuid(), getegid());
	CU_ASSERT(reads_as(&built, "text"));
	REQUIRE(!mount_path(export_path, &root));

	struct handle issued = find("file");

	CU_ASSERT(same_handle(&built, &issued));
}

static void a_damaged_key_stops_the_daemon_and_is_kept(void)
{
	static const size_t sizes[] = { 0, KEY_SIZE - 1, KEY_SIZE + 1, KEY_SIZE };
	uint8_t damaged[sizeof(key_file)];
	struct stat kept = { 0 };

	serve(OPEN_RULE);
	CU_ASSERT(!stat(KEY_PATH, &kept) && kept.st_mode == (S_IFREG | 0600) &&
		  kept.st_size == KEY_SIZE);
	stop_server(&server, SIGTERM);
	for (size_t i = 0; i < ARRAY_SIZE(sizes); i++) {
		memcpy(damaged, key_file, sizeof(damaged));
		damaged[20] ^= sizes[i] == KEY_SIZE;
		store_key(damaged, sizes[i]);
		REQUIRE(!try_server(&server));
		CU_ASSERT(server_logged("handle-key: the key is damaged"));
		CU_ASSERT(!stat(KEY_PATH, &kept) && kept.st_size == (off_t)sizes[i]);
	}
}

static void random_bytes_are_no_handle(void)
{
	const struct key key = { .secret = SECRET };
	uint8_t bytes[2 * FS_HANDLE_MAX];
	struct fs_handle handle;
	unsigned int parsed = 0;

	for (int i = 0; i < 20000; i++) {
		suite_random_bytes(bytes, sizeof(bytes));
		bytes[0] = 1;
		if (!handle_parse(&(rpc_bytes){ bytes, suite_random() % sizeof(bytes) }, &handle))
			continue;
		parsed++;
		REQUIRE(handle.len <= FS_HANDLE_MAX && !handle_is_genuine(&key, &handle));
	}
	CU_ASSERT(parsed);
}

CU_TestInfo cases[] = {
	CASE(a_handle_is_laid_out_as_in_version_1),
	CASE(a_damaged_key_stops_the_daemon_and_is_kept),
	CASE(random_bytes_are_no_handle),
	CU_TEST_INFO_NULL,
};
