/* The files that a benchmark makes, in a new directory of its own, and removes. */
#include "daemon/cli/bench/bench.h"
#include "daemon/cli/bench/pattern.h"
#include "daemon/cli/mount.h"

#include <sys/stat.h>

static struct remote *remote_of(struct bench *bench)
{
	return &bench->connections[0].remote;
}

/* snprintf() would be a tenth of a LOOKUP's cost. The digits come least first. */
const char *files_name(char name[BENCH_NAME_SIZE], uint64_t number)
{
	char *end = name;

	*end++ = 'f';
	do
		*end++ = (char)('0' + number % 10);
	while (number /= 10);
	*end = '\0';
	return name;
}

static sattr3 with_mode(const struct bench *bench, mode_t mode)
{
	return (sattr3){ .mode = { true, { bench->shared ? mode : mode & S_IRWXU } } };
}

bool files_send_create(struct slot *slot, uint64_t number)
{
	struct bench *bench = slot->bench;
	char name[BENCH_NAME_SIZE];
	CREATE3args args = { name_in(&bench->dir, files_name(name, number)),
			     { GUARDED, { .attributes = with_mode(bench, DEFFILEMODE) } } };

	bench->names_used = MAX(bench->names_used, number + 1);
	return slot_send(slot, &nfs_create, &args, 0);
}

bool files_send_remove(struct slot *slot, uint64_t number)
{
	char name[BENCH_NAME_SIZE];
	diropargs3 args = name_in(&slot->bench->dir, files_name(name, number));

	return slot_send(slot, &nfs_remove, &args, 0);
}

static bool send_create(struct slot *slot)
{
	char name[BENCH_NAME_SIZE];
	diropargs3 args = name_in(&slot->bench->dir, files_name(name, slot->index));

	return slot->step ? slot_send(slot, &nfs_lookup, &args, 0)
			  : files_send_create(slot, slot->index);
}

/* A server that leaves the handle out of CREATE's reply is asked for it. */
static enum progress receive_create(struct slot *slot)
{
	struct handle *file = &slot->bench->files[slot->index];
	CREATE3res created;
	LOOKUP3res found;
	const post_op_fh3 *sent = &created.CREATE3res_u.ok.object;

	if (slot->step)
		return done_if(slot_receive(slot, &nfs_lookup, &found) &&
			       handle_set(file, found.LOOKUP3res_u.ok.object));
	if (!slot_receive(slot, &nfs_create, &created))
		return OPERATION_FAILED;
	return sent->present ? done_if(handle_set(file, sent->post_op_fh3_u.handle))
			     : OPERATION_GOES_ON;
}

static uint64_t fills_per_file(const struct bench *bench)
{
	return howmany(bench->file_blocks, bench->fill_blocks);
}

/* Returns how many blocks @slot fills, and sets slot->block to the first. */
static uint32_t choose_blocks_to_fill(struct slot *slot)
{
	const struct bench *bench = slot->bench;
	uint64_t first = slot->index % fills_per_file(bench) * bench->fill_blocks;

	slot->block = slot->index / fills_per_file(bench) * bench->file_blocks + first;
	return MIN(bench->fill_blocks, bench->file_blocks - first);
}

static bool send_fill(struct slot *slot)
{
	const struct bench *bench = slot->bench;
	uint32_t blocks = choose_blocks_to_fill(slot);
	uint32_t len = blocks * bench->size;

	slot->buf = buf_alloc(main_loop, len);
	if (!slot->buf)
		return fail("out of memory");
	for (uint32_t i = 0; i < blocks; i++)
		pattern_fill(slot->buf->data + i * bench->size, bench->size, slot->block + i);

	WRITE3args args = { handle_bytes(&bench->files[slot->block / bench->file_blocks]),
			    slot->block % bench->file_blocks * bench->size,
			    len,
			    UNSTABLE,
			    { slot->buf->data, slot->buf, len, true } };

	return slot_send(slot, &nfs_write, &args, 0);
}

static enum progress receive_fill(struct slot *slot)
{
	WRITE3res results;

	buf_put(slot->buf);
	slot->buf = NULL;
	return done_if(
		slot_receive(slot, &nfs_write, &results) &&
		(results.WRITE3res_u.ok.count == choose_blocks_to_fill(slot) * slot->bench->size ||
		 fail("%s: a WRITE was cut short; is the disk full?", slot->bench->url.path)));
}

static bool send_commit(struct slot *slot)
{
	READ3args args = { .file = handle_bytes(&slot->bench->files[slot->index]) };

	return slot_send(slot, &nfs_commit, &args, 0);
}

static enum progress receive_commit(struct slot *slot)
{
	COMMIT3res results;

	return done_if(slot_receive(slot, &nfs_commit, &results));
}

static bool send_remove(struct slot *slot)
{
	return files_send_remove(slot, slot->index);
}

/* After a failure, some names were used and never made. RMDIR tells if anything is left. */
static enum progress receive_remove(struct slot *slot)
{
	wccstat3 results;

	return done_if(
		remote_receive(&slot->connection->remote, &slot->call, &nfs_remove, &results));
}

static const struct operation create = { .send = send_create, .receive = receive_create };
static const struct operation fill = { .send = send_fill, .receive = receive_fill };
static const struct operation commit = { .send = send_commit, .receive = receive_commit };
static const struct operation removal = { .send = send_remove, .receive = receive_remove };

static bool prepare(struct bench *bench, const struct operation *operation, uint64_t depth,
		    uint64_t count)
{
	struct load load = { .connections = 1, .depth = depth, .count = count };

	return bench_drive(bench, operation, &load, false) && (!interrupted || fail("interrupted"));
}

static bool make_directory(struct bench *bench)
{
	struct remote *remote = remote_of(bench);
	CREATE3res results;

	nfs_unique_name(bench->dir_name, "rpcrdma-bench-");

	MKDIR3args args = { name_in(&bench->top, bench->dir_name), with_mode(bench, ACCESSPERMS) };

	bench->dir_made = nfs_call(remote, &nfs_mkdir, &args, 0, &results, bench->url.path);
	return bench->dir_made &&
	       nfs_made(remote, &bench->top, bench->dir_name, &results, &bench->dir);
}

static bool check_size(struct bench *bench, bool writes)
{
	uint32_t read_limit, write_limit;

	if (!nfs_transfer_limit(remote_of(bench), &bench->top, false, &read_limit) ||
	    !nfs_transfer_limit(remote_of(bench), &bench->top, true, &write_limit))
		return false;

	uint32_t limit = writes ? write_limit : MIN(read_limit, write_limit);

	bench->fill_blocks = write_limit / bench->size;
	return bench->size <= limit || fail("the server allows a --size of at most %u", limit);
}

/* Writes overwrite, and the commit leaves no write-back to fall into the measured time. */
static bool fill_files(struct bench *bench)
{
	struct buf *buf = buf_alloc(main_loop, bench->size);

	if (!buf)
		return fail("out of memory");
	bench->payload = (struct span){ buf->data, buf, bench->size, true };
	pattern_fill(buf->data, bench->size, bench->file_count * bench->file_blocks);
	return prepare(bench, &fill, BENCH_FILL_DEPTH, bench->file_count * fills_per_file(bench)) &&
	       prepare(bench, &commit, BENCH_SETUP_DEPTH, bench->file_count);
}

bool files_make(struct bench *bench, const struct operation *operation)
{
	struct object top;

	if (operation->needs == NEEDS_NOTHING)
		return true;
	if (!mount_walk(remote_of(bench), bench->url.path, &top))
		return false;
	bench->top = top.handle;
	if (operation->needs == NEEDS_NAMES)
		return make_directory(bench);
	if (!bench->file_count)
		return true;
	if (operation->needs == NEEDS_DATA && !check_size(bench, operation->writes))
		return false;
	bench->files = calloc(bench->file_count, sizeof(*bench->files));
	if (!bench->files)
		return fail("out of memory");
	return make_directory(bench) &&
	       prepare(bench, &create, BENCH_SETUP_DEPTH, bench->file_count) &&
	       (operation->needs != NEEDS_DATA || fill_files(bench));
}

bool files_remove(struct bench *bench)
{
	struct load load = { .connections = 1,
			     .depth = BENCH_SETUP_DEPTH,
			     .count = bench->names_used };
	diropargs3 args = name_in(&bench->top, bench->dir_name);
	wccstat3 results;

	for (int i = 0; i < BENCH_FILL_DEPTH; i++)
		buf_put(bench->slots[i].buf);
	buf_put(bench->payload.buf);
	free(bench->files);
	return !bench->dir_made ||
	       (bench_drive(bench, &removal, &load, true) &&
		nfs_call(remote_of(bench), &nfs_rmdir, &args, 0, &results, bench->dir_name)) ||
	       fail("%s/%s is left on the server", bench->url.path, bench->dir_name);
}
