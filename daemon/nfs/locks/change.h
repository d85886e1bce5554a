/* The system calls on a holder's description: made on a worker, in the file's turn. */
#pragma once

#include "daemon/nfs/locks/table.h"

struct change;

/* Gets a new description of the file, with the caller's rights, and calls change_opened(). */
struct opener {
	void (*open)(struct opener *opener, struct change *change, bool write);
};

struct change {
	struct holder *holder;
	/* Optional: used if the holder has no description that is fit for the first step. */
	struct opener *opener;
	const struct range *steps; /* taken in order, up to the first that fails */
	unsigned int count;
	bool only_test; /* the first step */
	/* The table has been brought up to date. May be called from inside change_start(). */
	void (*done)(struct change *change);

	int error;	       /* -EAGAIN for a conflict */
	struct flock conflict; /* for a test */

	/* Private. */
	struct work work;
	int new_fd;
	unsigned int taken;
};

void change_start(struct change *change);
/* Takes over @fd, which may be a negative errno. */
void change_opened(struct change *change, int fd);
