#include "daemon/nfs/locks/change.h"

#include <errno.h>
#include <unistd.h>

static struct flock flock_of(const struct range *range)
{
	return (struct flock){ .l_type = range->type,
			       .l_whence = SEEK_SET,
			       .l_start = range->first,
			       .l_len = range_length(range) };
}

static int set_lock(int fd, const struct range *range)
{
	struct flock lock = flock_of(range);

	if (fcntl(fd, F_OFD_SETLK, &lock) == 0)
		return 0;
	return errno == EACCES ? -EAGAIN : -errno;
}

static bool wants_write(const struct change *change)
{
	return !change->only_test && change->steps[0].type == F_WRLCK;
}

static bool must_open(const struct change *change)
{
	return change->opener &&
	       (change->holder->fd < 0 || (wants_write(change) && !change->holder->writable));
}

/*
 * A reader's description is read-only, so that it keeps nobody from running the file. Its locks are
 * all shared, so a writable one can take them over with no gap.
 */
static int adopt_description(struct change *change)
{
	struct holder *holder = change->holder;
	int fd = change->new_fd;

	for (unsigned int i = 0; i < holder->ranges.count; i++) {
		if (set_lock(fd, &holder->ranges.items[i])) {
			close(fd);
			return -ENOLCK;
		}
	}
	if (holder->fd >= 0)
		close(holder->fd);
	holder->fd = fd;
	holder->writable = wants_write(change);
	return 0;
}

static int test_lock(struct change *change)
{
	change->conflict = flock_of(&change->steps[0]);
	if (fcntl(change->holder->fd, F_OFD_GETLK, &change->conflict))
		return -errno;
	return change->conflict.l_type == F_UNLCK ? 0 : -EAGAIN;
}

static void run(struct work *work)
{
	struct change *change = container_of(work, struct change, work);

	if (change->new_fd >= 0 && (change->error = adopt_description(change)))
		return;
	if (change->only_test) {
		change->error = test_lock(change);
		return;
	}
	while (change->taken < change->count &&
	       !(change->error = set_lock(change->holder->fd, &change->steps[change->taken])))
		change->taken++;
}

static void ran(struct work *work)
{
	struct change *change = container_of(work, struct change, work);

	for (unsigned int i = 0; i < change->taken; i++)
		holder_set(change->holder, &change->steps[i]);
	locks_put(change->holder->locks);
	change->done(change);
}

static void submit(struct change *change)
{
	struct locks *locks = change->holder->locks;

	change->work = (struct work){ .run = run, .done = ran };
	locks_hold(locks);
	work_submit(locks->loop, locks->file_queue, &change->work);
}

void change_opened(struct change *change, int fd)
{
	change->new_fd = fd;
	if (fd >= 0) {
		submit(change);
		return;
	}
	/* It may pass, but it is no conflict. */
	change->error = fd == -EAGAIN ? -ENOLCK : fd;
	change->done(change);
}

void change_start(struct change *change)
{
	change->new_fd = -1;
	change->taken = 0;
	change->error = ranges_reserve(&change->holder->ranges, change->count) ? 0 : -ENOMEM;
	if (!change->error && must_open(change))
		change->opener->open(change->opener, change, wants_write(change));
	else if (!change->error && change->holder->fd >= 0)
		submit(change);
	else
		change->done(change); /* with no description there is nothing to unlock */
}
