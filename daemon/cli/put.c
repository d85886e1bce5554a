#include "daemon/cli/copy.h"
#include "xprt/base/clock.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

/*
 * What is written before we wait for a commit, and so at most what a server's restart makes us send
 * again. Each wait idles the link, but a slow disk must be able to commit it all within the
 * timeout.
 */
#define COMMIT_INTERVAL (256 * MIB)
#define FAST_COMMIT_INTERVAL (1024 * MIB)
#define FAST_BYTES_PER_SECOND (128 * MIB)
/* A COMMIT after this much keeps the server's disk busy while more is on its way. */
#define EARLY_COMMIT_INTERVAL (16 * MIB)
#define FILE_SHRANK (-1)
/* It is -1 in 16 bits, so no system gives it to a user. */
#define UNUSED_UID 65535

struct put {
	struct copy copy;
	struct stat source;
	struct handle dir;
	const char *name;
	char temporary[UNIQUE_NAME_SIZE];
	sattr3 attributes; /* for the finished file */
	bool from_memory;  /* the file's pages could not be sent as they are */

	/* Of the writes since the last commit. */
	stable_how stability;
	bool uncommitted;
	bool verifier_changed;
	uint64_t verifier;

	struct rpc_call early_commit;
	bool committing;
	uint64_t since_early_commit;
};

static struct put *put_of(const struct piece *piece)
{
	return container_of(piece->copy, struct put, copy);
}

static void note_verifier(struct put *put, uint64_t verifier)
{
	put->verifier_changed |= put->uncommitted && verifier != put->verifier;
	put->verifier = verifier;
	put->uncommitted = true;
}

/* It proves nothing, but a server may report a failure to write back only once. */
static void early_commit_answered(struct rpc_call *call)
{
	struct put *put = container_of(call, struct put, early_commit);
	COMMIT3res results;

	if (rpc_call_decode(call, nfs_commit.decode, &results) && results.status == NFS3_OK)
		note_verifier(put, results.COMMIT3res_u.ok.verifier);
	else
		put->verifier_changed = true;
	rpc_call_release(call);
	put->committing = false;
}

static void commit_early(struct put *put, uint32_t written)
{
	struct remote *remote = &put->copy.remote;
	READ3args args = { .file = handle_bytes(&put->copy.file) };

	put->since_early_commit += written;
	if (put->committing || put->since_early_commit < EARLY_COMMIT_INTERVAL)
		return;
	put->since_early_commit = 0;
	put->early_commit.header.cred = remote->cred;
	put->early_commit.done = early_commit_answered;
	put->committing = remote_send(remote, &put->early_commit, &nfs_commit, &args, 0);
}

static void start_again_from_memory(struct piece *piece)
{
	put_of(piece)->from_memory = true;
	piece->calling = false;
	piece_advance(piece, 0);
}

static void write_answered(struct rpc_call *call)
{
	struct piece *piece = container_of(call, struct piece, call);
	WRITE3res results;
	const WRITE3resok *ok = &results.WRITE3res_u.ok;

	if (call->error == -EOPNOTSUPP && !piece->buf->data) {
		start_again_from_memory(piece);
		return;
	}
	if (!piece_receive(piece, &nfs_write, &results))
		return;
	if (!ok->count || ok->count > piece->len) {
		piece_fail(piece, piece->copy->url.path, "WRITE returned a wrong count");
		return;
	}
	if (ok->committed != FILE_SYNC) {
		note_verifier(put_of(piece), ok->verifier);
		commit_early(put_of(piece), ok->count);
	}
	piece_advance(piece, ok->count);
}

static void read_file(struct work *work)
{
	struct piece *piece = container_of(work, struct piece, work);

	for (uint32_t done = 0; done < piece->len && !piece->file_error;) {
		ssize_t got = pread(piece->copy->fd, piece->buf->data + done, piece->len - done,
				    (off_t)(piece->offset + done));

		if (got > 0)
			done += got;
		else
			piece->file_error = got ? errno : FILE_SHRANK;
	}
}

static void splice_file(struct work *work)
{
	struct piece *piece = container_of(work, struct piece, work);
	off_t offset = (off_t)piece->offset;
	ssize_t got = splice(piece->copy->fd, &offset, piece->buf->pipe[1], NULL, piece->len,
			     SPLICE_F_NONBLOCK);

	piece->buf->piped = MAX(got, 0);
}

/* The data goes to the server from the buffer into which it was read. */
static void file_read(struct work *work)
{
	struct piece *piece = container_of(work, struct piece, work);
	WRITE3args args = { handle_bytes(&piece->copy->file),
			    piece->offset,
			    piece->len,
			    put_of(piece)->stability,
			    { piece->buf->data, piece->buf, piece->len, true } };

	/* If there is an error behind a short splice, reading will find it. */
	if (!piece->buf->data && piece->buf->piped != piece->len)
		start_again_from_memory(piece);
	else if (!piece->file_error)
		piece_call(piece, &nfs_write, &args, 0, write_answered);
	else
		piece_fail(piece, piece->copy->local_path,
			   piece->file_error == FILE_SHRANK ? "it changed during the copy"
							    : strerror(piece->file_error));
}

static void start_write(struct piece *piece)
{
	bool splices = !put_of(piece)->from_memory && piece->len >= BUF_MIN_PAGES_SIZE;

	buf_put(piece->buf);
	piece->buf = splices ? buf_alloc_pages(main_loop, piece->len) : NULL;
	if (!piece->buf)
		piece->buf = buf_alloc(main_loop, piece->len);
	if (piece->buf)
		piece_work(piece, piece->buf->data ? read_file : splice_file, file_read);
	else
		piece_fail(piece, piece->copy->local_path, strerror(ENOMEM));
}

/* Afterwards verifier_changed tells whether the server may have lost some of the range. */
static bool write_and_commit(struct put *put, uint64_t offset, uint64_t end, stable_how stability)
{
	struct copy *copy = &put->copy;
	READ3args args = { .file = handle_bytes(&copy->file) };
	COMMIT3res results;

	put->stability = stability;
	put->uncommitted = put->verifier_changed = false;

	bool sent = copy_range(copy, offset, end);

	if (!sent && put->committing)
		rpc_call_cancel(&put->early_commit);
	while (put->committing)
		events_wait();
	if (!sent)
		return false;
	if (!put->uncommitted)
		return true;
	if (!nfs_call(&copy->remote, &nfs_commit, &args, 0, &results, copy->url.path))
		return false;
	note_verifier(put, results.COMMIT3res_u.ok.verifier);
	return true;
}

/* The last attempt is one that no restart can undo. */
static bool write_durably(struct put *put, uint64_t offset, uint64_t end)
{
	static const stable_how attempts[] = { UNSTABLE, UNSTABLE, FILE_SYNC };

	for (size_t i = 0; i < ARRAY_SIZE(attempts); i++) {
		if (!write_and_commit(put, offset, end, attempts[i]))
			return false;
		if (!put->verifier_changed)
			return true;
	}
	return fail("%s: the server keeps losing what was written", put->copy.url.path);
}

/* Reading past the end also catches files such as those in /proc, whose size says nothing. */
static bool is_unchanged(const struct put *put)
{
	const struct copy *copy = &put->copy;
	struct stat now;
	char byte;

	if (fstat(copy->fd, &now))
		return fail("%s: %s", copy->local_path, strerror(errno));
	return (now.st_mtim.tv_sec == put->source.st_mtim.tv_sec &&
		now.st_mtim.tv_nsec == put->source.st_mtim.tv_nsec &&
		!pread(copy->fd, &byte, 1, (off_t)copy->size)) ||
	       fail("%s: it changed during the copy", copy->local_path);
}

/* What one group was allowed must not pass to another. */
static bool set_attributes(struct put *put)
{
	struct copy *copy = &put->copy;
	SETATTR3args args = { .object = handle_bytes(&copy->file), .attributes = put->attributes };
	wccstat3 results;

	for (;;) {
		if (!nfs_try(&copy->remote, &nfs_setattr, &args, 0, &results))
			return false;
		if (results.status == NFS3_OK || !args.attributes.gid.set)
			return nfs_check(results.status, &nfs_setattr, copy->url.path);
		if (args.attributes.uid.set) {
			args.attributes.uid.set = false;
		} else {
			args.attributes.gid.set = false;
			args.attributes.mode.set_uint32_u.value &= ~S_IRWXG;
		}
	}
}

static bool fill(struct put *put)
{
	uint64_t interval = COMMIT_INTERVAL;

	for (uint64_t offset = 0, end; offset < put->copy.size; offset = end) {
		uint64_t due = clock_now() + interval / FAST_BYTES_PER_SECOND * SECOND;

		end = MIN(offset + interval, put->copy.size);
		if (!write_durably(put, offset, end))
			return false;
		interval = clock_now() < due ? FAST_COMMIT_INTERVAL : COMMIT_INTERVAL;
	}
	return true;
}

static bool fill_and_rename(struct put *put)
{
	struct copy *copy = &put->copy;
	RENAME3args args = { name_in(&put->dir, put->temporary), name_in(&put->dir, put->name) };
	RENAME3res results;

	return fill(put) && is_unchanged(put) && set_attributes(put) &&
	       nfs_call(&copy->remote, &nfs_rename, &args, 0, &results, copy->url.path);
}

static void remove_temporary(struct put *put)
{
	struct remote *remote = &put->copy.remote;
	diropargs3 args = name_in(&put->dir, put->temporary);
	wccstat3 results;

	remote->timeout = MIN(remote->timeout, REMOTE_PROBE_TIMEOUT);
	if (!remote_try(remote, &nfs_remove, &args, 0, &results) ||
	    (results.status != NFS3_OK && results.status != NFS3ERR_NOENT))
		fail("could not remove the unfinished %s from the server", put->temporary);
}

static bool upload(struct put *put)
{
	struct copy *copy = &put->copy;
	CREATE3res results;

	nfs_unique_name(put->temporary, ".rpcrdma-");

	CREATE3args args = {
		name_in(&put->dir, put->temporary),
		{ GUARDED, { .attributes.mode = { true, { S_IRUSR | S_IWUSR } } } },
	};

	events_catch_signals();
	if (!nfs_call(&copy->remote, &nfs_create, &args, 0, &results, copy->url.path))
		return false;
	if (nfs_made(&copy->remote, &put->dir, put->temporary, &results, &copy->file) &&
	    fill_and_rename(put))
		return true;
	remove_temporary(put);
	return false;
}

/*
 * In a file with an ACL the group's bits are only a mask, and NFSv3 shows no ACL. So ask what a
 * mere member of the group may do.
 */
static bool keep_rights(struct put *put, const struct object *old)
{
	struct remote *remote = &put->copy.remote;
	struct rpc_cred own = remote->cred;
	ACCESS3args args = { handle_bytes(&old->handle),
			     ACCESS3_READ | ACCESS3_MODIFY | ACCESS3_EXECUTE };
	ACCESS3res results;

	remote->cred = (struct rpc_cred){ AUTH_SYS, UNUSED_UID, old->attributes.gid };

	bool answered = nfs_call(remote, &nfs_access, &args, 0, &results, put->copy.url.path);

	remote->cred = own;
	if (!answered)
		return false;

	uint32_t granted = results.ACCESS3res_u.ok.access;
	mode_t allowed = S_IRWXU | S_IRWXO | (granted & ACCESS3_READ ? S_IRGRP : 0) |
			 (granted & ACCESS3_MODIFY ? S_IWGRP : 0) |
			 (granted & ACCESS3_EXECUTE ? S_IXGRP : 0);

	put->attributes.mode = (set_uint32){ true, { old->attributes.mode & allowed } };
	put->attributes.uid = (set_uint32){ true, { old->attributes.uid } };
	put->attributes.gid = (set_uint32){ true, { old->attributes.gid } };
	return true;
}

/* As with cp(1), a directory gets the file inside it, and a file that is there keeps its rights. */
static bool find_destination(struct put *put)
{
	struct copy *copy = &put->copy;
	struct object old;
	bool exists;

	put->name = basename(copy->url.path);
	if (!mount_walk_parent(&copy->remote, copy->url.path, &put->dir, &old, &exists))
		return false;
	if (exists && old.attributes.type == NF3DIR) {
		put->dir = old.handle;
		put->name = basename(copy->local_path);
		if (!nfs_find(&copy->remote, &put->dir, put->name, &old, &exists))
			return false;
	}
	if (!exists) {
		mode_t mask = umask(0);

		umask(mask);
		put->attributes.mode =
			(set_uint32){ true, { put->source.st_mode & ACCESSPERMS & ~mask } };
		return true;
	}
	if (old.attributes.type != NF3REG)
		return fail("%s is on the server already, and is not a regular file", put->name);
	return keep_rights(put, &old);
}

static bool open_source(struct put *put)
{
	struct copy *copy = &put->copy;

	copy->fd = open(copy->local_path, O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
	if (copy->fd < 0 || fstat(copy->fd, &put->source))
		return fail("%s: %s", copy->local_path, strerror(errno));
	copy->size = put->source.st_size;
	return S_ISREG(put->source.st_mode) || fail("%s is not a regular file", copy->local_path);
}

static int run(char **operands)
{
	static struct put put = { .copy.start = start_write };
	struct copy *copy = &put.copy;
	bool ok = copy_open(copy, operands[1], operands[0]) && open_source(&put) &&
		  find_destination(&put) &&
		  nfs_transfer_limit(&copy->remote, &put.dir, true, &copy->piece_size) &&
		  upload(&put);

	return copy_close(copy, ok);
}

const struct command put_command = {
	.name = "put",
	.operands = "FILE URL",
	.min_operands = 2,
	.max_operands = 2,
	.summary = "Copy a file to a server",
	.examples = "  rpcrdma put disk.img rdma://server/srv/data/disk.img\n"
		    "  rpcrdma put notes.txt tcp://server/srv/data/\n",
	.flags = { copy_flags, remote_flags },
	.run = run,
};
