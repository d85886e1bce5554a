/*
 * A program that locks, for the scripts: locker FILE STEP... It prints each step's outcome.
 *
 *	read|write|unlock OFFSET LENGTH		F_SETLK
 *	wait OFFSET LENGTH			F_SETLKW for writing; SIGUSR1 interrupts it
 *	test OFFSET LENGTH			F_GETLK for writing
 *	pause					until SIGUSR1
 */
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static volatile sig_atomic_t signalled;

static void note_signal(int number)
{
	signalled = number;
}

static void take_step(int fd, char **step)
{
	struct flock lock = { .l_type = F_WRLCK,
			      .l_start = strtoll(step[1], NULL, 0),
			      .l_len = strtoll(step[2], NULL, 0) };
	int command = F_SETLK;

	if (!strcmp(step[0], "read"))
		lock.l_type = F_RDLCK;
	else if (!strcmp(step[0], "unlock"))
		lock.l_type = F_UNLCK;
	else if (!strcmp(step[0], "wait"))
		command = F_SETLKW;
	else if (!strcmp(step[0], "test"))
		command = F_GETLK;
	else if (strcmp(step[0], "write") != 0)
		errx(2, "no such step: %s", step[0]);

	if (fcntl(fd, command, &lock))
		puts(strerrorname_np(errno));
	else if (command != F_GETLK)
		puts("ok");
	else if (lock.l_type == F_UNLCK)
		puts("free");
	else
		printf("%s:%lld:%lld\n", lock.l_type == F_WRLCK ? "write" : "read",
		       (long long)lock.l_start, (long long)lock.l_len);
}

int main(int argc, char **argv)
{
	if (argc < 2)
		errx(2, "usage: locker FILE STEP...");

	int fd = open(argv[1], O_RDWR);

	if (fd < 0)
		err(1, "%s", argv[1]);
	sigaction(SIGUSR1, &(struct sigaction){ .sa_handler = note_signal }, NULL);
	setvbuf(stdout, NULL, _IOLBF, 0);
	for (int i = 2; i < argc; i++) {
		signalled = 0;
		if (!strcmp(argv[i], "pause")) {
			puts("paused");
			while (!signalled)
				usleep(20000);
		} else if (i + 2 < argc) {
			take_step(fd, &argv[i]);
			i += 2;
		} else {
			errx(2, "%s needs an offset and a length", argv[i]);
		}
	}
	return 0;
}
