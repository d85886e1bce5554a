#include "daemon/nfs/locks/table.h"

#include "xprt/base/log.h"

#include <search.h>
#include <unistd.h>

#define ORDER(a, b) (((a) > (b)) - ((a) < (b)))

static int compare_files(const void *a, const void *b)
{
	return memcmp(a, b, offsetof(struct lock_file, handle) + FS_HANDLE_MAX);
}

static int compare_owners(const void *left, const void *right)
{
	const struct owner_id *a = left;
	const struct owner_id *b = right;

	if (a->host != b->host)
		return ORDER((uintptr_t)a->host, (uintptr_t)b->host);
	if (a->svid != b->svid)
		return ORDER(a->svid, b->svid);
	if (a->privileged != b->privileged)
		return ORDER(a->privileged, b->privileged);
	if (a->name.len != b->name.len)
		return ORDER(a->name.len, b->name.len);
	return memcmp(a->name.data, b->name.data, a->name.len);
}

static void next_turn(struct task *task)
{
	struct lock_file *file = container_of(task, struct lock_file, next_turn);
	struct turn *turn = file->taken ? NULL : list_pop(&file->turns, struct turn, link);

	if (!turn)
		return;
	file->taken = true;
	turn->begin(turn);
}

void turn_queue(struct lock_file *file, struct turn *turn)
{
	list_append(&file->turns, &turn->link);
	loop_defer(file->locks->loop, &file->next_turn);
}

void turn_queue_first(struct lock_file *file, struct turn *turn)
{
	list_prepend(&file->turns, &turn->link);
	loop_defer(file->locks->loop, &file->next_turn);
}

void turn_end(struct lock_file *file)
{
	file->taken = false;
	loop_defer(file->locks->loop, &file->next_turn);
}

static struct lock_file *file_get(struct locks *locks, const rpc_bytes *handle, bool create)
{
	struct lock_file key = { .handle_len = handle->len, .locks = locks };

	memcpy(key.handle, handle->data, handle->len);

	struct lock_file **found = tfind(&key, &locks->files, compare_files);

	if (found)
		return *found;

	struct lock_file *file = create ? malloc(sizeof(*file)) : NULL;

	if (!file || !tsearch(memcpy(file, &key, sizeof(key)), &locks->files, compare_files)) {
		free(file);
		return NULL;
	}
	list_init(&file->holders);
	list_init(&file->waiters);
	list_init(&file->turns);
	task_init(&file->next_turn, next_turn);
	return file;
}

static void file_free_unused(struct lock_file *file)
{
	if (!file || !list_empty(&file->holders))
		return;
	tdelete(file, &file->locks->files, compare_files);
	task_cancel(&file->next_turn);
	free(file);
}

static struct lock_owner *owner_get(const struct owner_id *id, bool create)
{
	void **tree = &id->host->locks->owners;
	struct lock_owner **found = tfind(id, tree, compare_owners);

	if (found)
		return *found;

	struct lock_owner *owner = create ? malloc(sizeof(*owner) + id->name.len) : NULL;

	if (!owner)
		return NULL;
	*owner = (struct lock_owner){ .id = *id };
	owner->id.name.data = memcpy(owner->name, id->name.data, id->name.len);
	list_init(&owner->waiters);
	if (!tsearch(owner, tree, compare_owners)) {
		free(owner);
		return NULL;
	}
	host_hold(id->host);
	return owner;
}

static void owner_free_unused(struct lock_owner *owner)
{
	if (!owner || owner->holders)
		return;
	tdelete(owner, &owner->id.host->locks->owners, compare_owners);
	host_put(owner->id.host);
	free(owner);
}

static struct holder *holder_create(struct lock_file *file, struct lock_owner *owner)
{
	struct locks *locks = file->locks;
	struct host *host = owner->id.host;

	if (!locks_room(locks->used.holders, host->used.holders, locks->limit.holders)) {
		log_warning("%s is refused a lock: its processes have %u files locked, and all "
			    "clients' %u; the limit is %u in all and half of that for one, and "
			    "rises with LimitNOFILE=",
			    address_format_host(&host->client).text, host->used.holders,
			    locks->used.holders, locks->limit.holders);
		return NULL;
	}

	struct holder *holder = malloc(sizeof(*holder));

	if (!holder)
		return NULL;
	*holder = (struct holder){
		.locks = locks, .file = file, .owner = owner, .refs = 1, .fd = -1
	};
	list_append(&file->holders, &holder->file_link);
	list_append(&host->holders, &holder->host_link);
	owner->holders++;
	host->used.holders++;
	locks->used.holders++;
	return holder;
}

struct holder *holder_get(const struct owner_id *id, const rpc_bytes *handle, bool create)
{
	struct lock_file *file = file_get(id->host->locks, handle, create);
	struct lock_owner *owner = owner_get(id, create);
	struct holder *created = NULL;

	if (file && owner) {
		list_for_each(holder, &file->holders, struct holder, file_link)
			if (holder->owner == owner)
				return holder_hold(holder);
		if (create)
			created = holder_create(file, owner);
	}
	file_free_unused(file);
	owner_free_unused(owner);
	return created;
}

struct holder *holder_hold(struct holder *holder)
{
	holder->refs++;
	return holder;
}

/* Leaves only its descriptor and its own memory. */
static void holder_remove(struct holder *holder)
{
	list_remove(&holder->file_link);
	list_remove(&holder->host_link);
	holder->owner->id.host->used.holders--;
	holder->locks->used.holders--;
	holder->owner->holders--;
	owner_free_unused(holder->owner);
	file_free_unused(holder->file);
	free(holder->ranges.items);
}

/* The last close of a deleted file frees its blocks, which takes time. */
static void close_description(struct work *work)
{
	close(container_of(work, struct holder, closing)->fd);
}

static void description_closed(struct work *work)
{
	struct holder *holder = container_of(work, struct holder, closing);

	locks_put(holder->locks);
	free(holder);
}

void holder_put(struct holder *holder)
{
	if (--holder->refs || holder->ranges.count)
		return;
	holder_remove(holder);
	if (holder->fd < 0) {
		free(holder);
		return;
	}
	holder->closing = (struct work){ .run = close_description, .done = description_closed };
	locks_hold(holder->locks);
	work_submit(holder->locks->loop, holder->locks->file_queue, &holder->closing);
}

void holder_set(struct holder *holder, const struct range *range)
{
	unsigned int before = holder->ranges.count;

	ranges_set(&holder->ranges, range);
	holder->owner->id.host->used.ranges += holder->ranges.count - before;
	holder->locks->used.ranges += holder->ranges.count - before;
	list_remove(&holder->file_link);
	if (holder->ranges.count)
		list_prepend(&holder->file->holders, &holder->file_link);
	else
		list_append(&holder->file->holders, &holder->file_link);
}

bool holder_has_room(const struct holder *holder, const struct range *range)
{
	const struct host *host = holder->owner->id.host;

	if ((holder->ranges.count < LOCKS_MAX_HOLDER_RANGES &&
	     locks_room(holder->locks->used.ranges, host->used.ranges,
			holder->locks->limit.ranges)) ||
	    !ranges_would_grow(&holder->ranges, range))
		return true;
	log_warning("%s is refused a lock: too many separate ranges are locked",
		    address_format_host(&host->client).text);
	return false;
}

const struct range *holder_conflict(const struct holder *holder, const struct range *wanted,
				    struct holder **other)
{
	list_for_each(candidate, &holder->file->holders, struct holder, file_link) {
		if (!candidate->ranges.count)
			break;

		const struct range *range =
			candidate == holder ? NULL : ranges_conflict(&candidate->ranges, wanted);

		if (range) {
			*other = candidate;
			return range;
		}
	}
	return NULL;
}

void table_destroy(struct locks *locks)
{
	list_for_each_safe(host, &locks->hosts, struct host, link) {
		host_hold(host);
		list_for_each_safe(holder, &host->holders, struct holder, host_link) {
			holder_remove(holder);
			if (holder->fd >= 0)
				close(holder->fd);
			free(holder);
		}
	}
}
