#include "daemon/nfs/fs/key.h"

#include "xprt/base/bytes.h"
#include "xprt/base/log.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#define KEY_NAME "handle-key"
#define KEY_MAGIC "rpcrdmad-key"
#define KEY_VERSION 1

struct key_file {
	char magic[sizeof(KEY_MAGIC) - 1];
	uint8_t version[4];
	uint8_t secret[crypto_shorthash_KEYBYTES];
	uint8_t checksum[16];
};

static void seal(struct key_file *file)
{
	memcpy(file->magic, KEY_MAGIC, sizeof(file->magic));
	store_be32(file->version, KEY_VERSION);
	crypto_generichash(file->checksum, sizeof(file->checksum), (const uint8_t *)file,
			   offsetof(struct key_file, checksum), NULL, 0);
}

static int sync_directory(const char *path)
{
	int fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);

	if (fd < 0)
		return -errno;

	int rc = fsync(fd) ? -errno : 0;

	close(fd);
	return rc;
}

/* link() replaces nothing, so daemons that start together all end up with one key. */
static int create_key(const char *state_dir, const char *path)
{
	char temporary[PATH_MAX + sizeof(".XXXXXX")];
	struct key_file file;
	int rc = 0;

	snprintf(temporary, sizeof(temporary), "%s.XXXXXX", path);

	int fd = mkostemp(temporary, O_CLOEXEC);

	if (fd < 0)
		return -errno;
	crypto_shorthash_keygen(file.secret);
	seal(&file);
	errno = ENOSPC; /* for a short write */
	if (write(fd, &file, sizeof(file)) != sizeof(file) || fsync(fd) ||
	    (link(temporary, path) && errno != EEXIST))
		rc = -errno;
	close(fd);
	unlink(temporary);
	return rc ? rc : sync_directory(state_dir);
}

static bool check_key(const struct key_file *file, off_t size, const char *path)
{
	struct key_file expected = *file;

	seal(&expected);
	if (size == sizeof(*file) && !memcmp(file, &expected, sizeof(*file)))
		return true;
	if (!memcmp(file->magic, expected.magic, sizeof(file->magic)) &&
	    load_be32(file->version) > KEY_VERSION)
		log_error("%s: the key is damaged, or of a later release (format %u); restore it "
			  "from a backup, or run that release",
			  path, load_be32(file->version));
	else
		log_error("%s: the key is damaged; restore it from a backup, or remove it to get a "
			  "new one, after which every client must mount again",
			  path);
	return false;
}

static int read_key(const char *path, struct key_file *file, struct stat *stat)
{
	int fd = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);

	if (fd < 0)
		return -errno;

	int rc = fstat(fd, stat) || read(fd, file, sizeof(*file)) < 0 ? -errno : 0;

	close(fd);
	return rc;
}

bool key_load(struct key *key, const char *state_dir)
{
	struct key_file file = { 0 };
	struct stat stat = { 0 };
	char path[PATH_MAX];
	int rc = -ENAMETOOLONG;

	if (snprintf(path, sizeof(path), "%s/" KEY_NAME, state_dir) < (int)sizeof(path))
		rc = read_key(path, &file, &stat);
	if (rc == -ENOENT && !(rc = create_key(state_dir, path)))
		rc = read_key(path, &file, &stat);
	if (rc) {
		log_error("%s: %s; the state directory must be the daemon's to read and write",
			  path, strerror(-rc));
		return false;
	}
	if (!check_key(&file, stat.st_size, path))
		return false;
	if (stat.st_mode & (S_IRWXG | S_IRWXO))
		log_warning("%s: whoever can read it can forge file handles; run chmod 600 on it",
			    path);
	memcpy(key->secret, file.secret, sizeof(key->secret));
	key->device = stat.st_dev;
	key->inode = stat.st_ino;
	return true;
}

void key_sign(const struct key *key, const void *data, size_t len,
	      uint8_t tag[crypto_shorthash_BYTES])
{
	crypto_shorthash(tag, data, len, key->secret);
}

uint64_t key_hash(const struct key *key, const void *data, size_t len)
{
	uint8_t tag[crypto_shorthash_BYTES];

	key_sign(key, data, len, tag);
	return load_be64(tag);
}
