/*
 * Usage: nfs_random_operations DIR SEED COUNT
 * Applies a seeded sequence of file operations in DIR, and prints the outcome of each.
 */
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define MAX_TRANSFER 70000

static unsigned char data[MAX_TRANSFER];

static long below(long bound)
{
	return lrand48() % bound;
}

static void choose_path(char path[8])
{
	static const char *const dirs[] = { "", "", "d/", "e/", "d/e/" };

	snprintf(path, 8, "%s%c", dirs[below(5)], (int)('a' + below(5)));
}

/* Returns a checksum of the bytes that were moved. */
static long transfer(const char *path, int flags, off_t offset, size_t len)
{
	int fd = open(path, flags | O_NONBLOCK | O_NOFOLLOW, 0644);
	long sum = 0;

	if (fd < 0)
		return -1;
	for (size_t i = 0; i < len; i++)
		data[i] = (offset + i) % 251;

	ssize_t moved = flags ? pwrite(fd, data, len, offset) : pread(fd, data, len, offset);

	for (ssize_t i = 0; i < moved; i++)
		sum = (sum * 31 + data[i] + 1) & 0xffffff;
	return close(fd) || moved < 0 ? -1 : sum;
}

static long describe(const char *path)
{
	struct stat file;

	if (lstat(path, &file))
		return -1;
	printf("%o %u %u ", file.st_mode, (unsigned int)file.st_nlink, file.st_uid);
	return S_ISDIR(file.st_mode) ? 0 : file.st_size;
}

static long operate(long kind, const char *path, const char *other)
{
	long offset = below(100000);
	long len = 1 + below(MAX_TRANSFER);

	switch (kind) {
	case 0:
		return transfer(path, O_WRONLY | O_CREAT, offset, len);
	case 1:
		return transfer(path, O_WRONLY | O_CREAT | O_EXCL, offset, len);
	case 2:
		return transfer(path, O_WRONLY | O_TRUNC | O_SYNC, offset, len);
	case 3:
		return transfer(path, O_RDONLY, offset, len);
	case 4:
		return truncate(path, offset);
	case 5:
		return mkdir(path, 0755);
	case 6:
		return rmdir(path);
	case 7:
	case 8:
		return unlink(path);
	case 9:
		return rename(path, other);
	case 10:
		return link(path, other);
	case 11:
		return symlink(other, path);
	case 12:
		return chmod(path, offset & 0777);
	case 13:
		return lchown(path, offset % 3, len % 3);
	default:
		return describe(path);
	}
}

int main(int argc, char **argv)
{
	char path[8], other[8];

	if (argc != 4 || chdir(argv[1]))
		return EXIT_FAILURE;
	srand48(strtol(argv[2], NULL, 10));
	for (long left = strtol(argv[3], NULL, 10); left > 0; left--) {
		long kind = below(16);

		choose_path(path);
		choose_path(other);
		printf("%ld %s %s: ", kind, path, other);

		long result = operate(kind, path, other);

		printf("%ld %s\n", result, result < 0 ? strerror(errno) : "done");
	}
	return EXIT_SUCCESS;
}
