/*
 * Direct I/O of every length in some ranges, so that each is one NFS call of exactly that size.
 *
 *   io_lengths write FILE RANGE...   from the end backwards, so that stray padding spoils data
 *   io_lengths read FILE RANGE...    reads each piece, and checks the bytes beyond it too
 *   io_lengths check FILE RANGE...   checks the file and its size, with ordinary reads
 *
 * A range is LENGTH or FIRST-LAST.
 */
#include "xprt/base/macros.h"

#include <err.h>
#include <fcntl.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define GUARD 8
#define GUARD_BYTE 0xff
/* Prime, so that no misplacement by a power of two goes unseen. */
#define PERIOD 251

static uint8_t pattern[MIB + PERIOD];
static uint8_t received[MIB + GUARD];

typedef void action(int fd, off_t offset, size_t len);

static void write_piece(int fd, off_t offset, size_t len)
{
	if (pwrite(fd, pattern + offset % PERIOD, len, offset) != (ssize_t)len)
		err(1, "writing %zu bytes", len);
}

static void read_piece(int fd, off_t offset, size_t len)
{
	memset(received, GUARD_BYTE, len + GUARD);
	if (pread(fd, received, len, offset) != (ssize_t)len)
		err(1, "reading %zu bytes", len);
	if (memcmp(received, pattern + offset % PERIOD, len) != 0)
		errx(1, "the piece of %zu bytes is wrong", len);
	for (size_t i = len; i < len + GUARD; i++) {
		if (received[i] != GUARD_BYTE)
			errx(1, "a read of %zu bytes stored more", len);
	}
}

/* Lays the pieces out downwards from @end, and returns their total. @act may be NULL. */
static off_t for_each_piece(char **ranges, action *act, int fd, off_t end)
{
	off_t total = 0;

	for (; *ranges; ranges++) {
		char *rest;
		size_t first = strtoul(*ranges, &rest, 10);
		size_t last = *rest == '-' ? strtoul(rest + 1, &rest, 10) : first;

		if (*rest || !first || last < first || last > MIB)
			errx(2, "bad range %s", *ranges);
		for (size_t len = first; len <= last; len++) {
			total += len;
			if (act)
				act(fd, end - total, len);
		}
	}
	return total;
}

int main(int argc, char **argv)
{
	if (argc < 4)
		errx(2, "usage: io_lengths write|read|check FILE RANGE...");

	int writing = !strcmp(argv[1], "write");
	int direct = strcmp(argv[1], "check") != 0 ? O_DIRECT : 0;
	int fd = open(argv[2], direct | (writing ? O_WRONLY | O_CREAT | O_EXCL : O_RDONLY), 0644);
	off_t size = for_each_piece(argv + 3, NULL, fd, 0);

	if (fd < 0)
		err(1, "%s", argv[2]);
	for (size_t i = 0; i < sizeof(pattern); i++)
		pattern[i] = 1 + i % PERIOD;
	for_each_piece(argv + 3, writing ? write_piece : read_piece, fd, size);
	if (lseek(fd, 0, SEEK_END) != size)
		errx(1, "%s is not %jd bytes long", argv[2], (intmax_t)size);
	return 0;
}
