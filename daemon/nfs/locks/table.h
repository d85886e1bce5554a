/* Who holds what: files, lock owners, and for each pair of them an open file description. */
#pragma once

#include "daemon/nfs/locks/hosts.h"
#include "daemon/nfs/locks/ranges.h"

/* Whatever changes a file's locks waits for its turn, and has the file to itself until it ends. */
struct turn {
	struct list link;
	void (*begin)(struct turn *turn);
};

/* Known by its handle. Under another handle it looks like a local program's, which is safe. */
struct lock_file {
	uint32_t handle_len;
	uint8_t handle[FS_HANDLE_MAX];
	struct locks *locks;
	struct list holders; /* those with a lock come first */
	struct list waiters; /* oldest first */
	struct list turns;
	bool taken;
	struct task next_turn;
	struct timer poll; /* see waiters.c */
	uint64_t poll_delay;
};

/* A process on a client. The name tells apart clients that share an address. */
struct owner_id {
	struct host *host;
	rpc_bytes name;
	int svid;
	bool privileged; /* so that a client's users cannot undo its kernel's locks */
};

struct lock_owner {
	struct owner_id id;
	unsigned int holders;
	struct list waiters;
	uint8_t name[];
};

/* It lasts while it has a lock or a reference. */
struct holder {
	struct locks *locks;
	struct lock_file *file;
	struct lock_owner *owner;
	struct list file_link;
	struct list host_link;
	unsigned int refs;
	int state;     /* of the client's statd, at its latest LOCK */
	bool outdated; /* the client has restarted since */
	/* These change only in the file's turn. */
	struct ranges ranges;
	int fd; /* -1 until it is needed */
	bool writable;
	struct work closing;
};

/* Takes a reference. Returns NULL if there is none and it is not to be, or cannot be, created. */
struct holder *holder_get(const struct owner_id *id, const rpc_bytes *handle, bool create);
struct holder *holder_hold(struct holder *holder);
void holder_put(struct holder *holder);

/* Notes what the kernel has done. ranges_reserve() has made room. */
void holder_set(struct holder *holder, const struct range *range);
/* Whether the limits allow that. */
bool holder_has_room(const struct holder *holder, const struct range *range);
/* Another client process's lock that is in the way of @wanted, and its holder; or NULL. */
const struct range *holder_conflict(const struct holder *holder, const struct range *wanted,
				    struct holder **other);

/* Its user has a reference to one of the file's holders. Removing the link gives up the place. */
void turn_queue(struct lock_file *file, struct turn *turn);
/* The same, ahead of all the others. */
void turn_queue_first(struct lock_file *file, struct turn *turn);
void turn_end(struct lock_file *file);

/* When nothing is under way and no waiter is left. Blocks, to close every description. */
void table_destroy(struct locks *locks);
