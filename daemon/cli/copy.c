#include "daemon/cli/copy.h"

#include "daemon/cli/format.h"
#include "daemon/cli/json.h"
#include "xprt/base/clock.h"

#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

#define PROGRESS_INTERVAL (200 * MILLISECOND)
/* Writers of one file take turns anyway, and read-ahead serves one reader best. */
#define FILE_WORKERS 1

static uint64_t depth = 16;

const struct flag copy_flags[] = {
	{ "depth", "N", "how many pieces of up to 1 MiB move at once (16)", .number = &depth,
	  .min = 1, .max = COPY_MAX_DEPTH },
	MOUNT_PORT_FLAG,
	{ 0 },
};

static void retire(struct piece *piece)
{
	rpc_call_release(&piece->call);
	piece->copy->busy--;
}

static void abandon(struct piece *piece)
{
	piece->copy->failed = true;
	retire(piece);
}

void piece_fail(struct piece *piece, const char *path, const char *why)
{
	if (!piece->copy->failed)
		fail("%s: %s", path, why);
	abandon(piece);
}

void piece_advance(struct piece *piece, uint32_t len)
{
	struct copy *copy = piece->copy;

	copy->moved += len;
	piece->offset += len;
	piece->len -= len;
	if (len)
		piece->retry_deadline = 0;
	if (!piece->len) {
		piece->offset = copy->next;
		piece->len = MIN(copy->piece_size, copy->end - copy->next);
		copy->next += piece->len;
	}
	if (!piece->len || copy->failed) {
		retire(piece);
		return;
	}
	rpc_call_release(&piece->call);
	copy->start(piece);
}

void piece_work(struct piece *piece, void (*run)(struct work *work),
		void (*done)(struct work *work))
{
	piece->work.run = run;
	piece->work.done = done;
	piece->work.waits = true;
	work_submit(main_loop, piece->copy->workers, &piece->work);
}

void piece_call(struct piece *piece, const struct procedure *procedure, void *args, uint32_t bulk,
		void (*done)(struct rpc_call *call))
{
	struct copy *copy = piece->copy;

	piece->call.header.cred = copy->remote.cred;
	piece->call.done = done;
	piece->calling =
		!copy->failed && remote_send(&copy->remote, &piece->call, procedure, args, bulk);
	if (!piece->calling)
		abandon(piece);
}

static void retry(struct timer *timer)
{
	piece_advance(container_of(timer, struct piece, retry), 0);
}

static bool retry_later(struct piece *piece)
{
	if (!piece->retry_deadline)
		piece->retry_deadline = clock_now() + piece->copy->remote.timeout;
	if (clock_now() > piece->retry_deadline)
		return false;
	timer_start(&piece->retry, NFS_RETRY_DELAY);
	return true;
}

bool piece_receive(struct piece *piece, const struct procedure *procedure, void *results)
{
	struct copy *copy = piece->copy;
	const nfsstat3 *status = results;

	piece->calling = false;
	if (!copy->failed && remote_receive(&copy->remote, &piece->call, procedure, results)) {
		if (*status == NFS3ERR_JUKEBOX && retry_later(piece))
			return false;
		if (nfs_check(*status, procedure, copy->url.path))
			return true;
	}
	abandon(piece);
	return false;
}

static double bytes_per_second(const struct copy *copy)
{
	return (double)copy->moved * SECOND / (double)(clock_now() - copy->began);
}

/* The cursor goes back to the start of the line, so that any message takes its place. */
static void show_progress(struct copy *copy)
{
	if (main_loop->now < copy->progress_due)
		return;
	copy->progress_due = main_loop->now + PROGRESS_INTERVAL;
	copy->progress_shown = true;
	fprintf(stderr, "\033[K%3.0f%%  %s of %s  %s/s\r",
		copy->size ? 100.0 * (double)copy->moved / (double)copy->size : 100.0,
		format_bytes((double)copy->moved).text, format_bytes((double)copy->size).text,
		format_bytes(bytes_per_second(copy)).text);
}

static void cancel_calls(struct copy *copy)
{
	for (unsigned int i = 0; i < depth; i++)
		if (copy->pieces[i].calling)
			rpc_call_cancel(&copy->pieces[i].call);
}

bool copy_range(struct copy *copy, uint64_t offset, uint64_t end)
{
	copy->moved = copy->next = offset;
	copy->end = end;
	copy->busy = depth;
	copy->progress_due = isatty(STDERR_FILENO) ? clock_now() + PROGRESS_INTERVAL : UINT64_MAX;
	for (unsigned int i = 0; i < depth; i++)
		piece_advance(&copy->pieces[i], 0);
	while (copy->busy) {
		events_wait();
		if (interrupted && !copy->failed) {
			fail("interrupted");
			copy->failed = true;
			cancel_calls(copy);
		}
		if (!copy->failed)
			show_progress(copy);
	}
	return !copy->failed;
}

bool copy_open(struct copy *copy, const char *url, const char *local_path)
{
	copy->local_path = local_path;
	copy->fd = -1;
	copy->began = clock_now();
	/* A write past RLIMIT_FSIZE must fail like any other, so that we clean up. */
	signal(SIGXFSZ, SIG_IGN);
	if (!remote_init(&copy->remote, &copy->url, url, REMOTE_TIMEOUT))
		return false;
	depth = MIN(depth, copy->remote.bulk_memory / BUF_MAX_SIZE);
	for (unsigned int i = 0; i < depth; i++) {
		copy->pieces[i].copy = copy;
		timer_init(&copy->pieces[i].retry, main_loop, retry);
	}
	copy->workers = workqueue_create("file", FILE_WORKERS);
	if (!copy->workers)
		return fail("cannot start workers: %s", strerror(errno));
	return remote_open(&copy->remote);
}

static void report(const struct copy *copy)
{
	uint64_t time = clock_now() - copy->began;

	if (copy->progress_shown)
		fprintf(stderr, "\033[K%s in %s, %s/s\n", format_bytes((double)copy->size).text,
			format_time(time).text, format_bytes(bytes_per_second(copy)).text);
	if (json_wanted) {
		json_begin_object(NULL);
		json_uint("bytes", copy->size);
		json_double("seconds", (double)time / SECOND);
		json_double("bytes_per_second", bytes_per_second(copy));
		json_end_object();
	}
}

int copy_close(struct copy *copy, bool ok)
{
	if (ok)
		report(copy);
	remote_close(&copy->remote);
	for (unsigned int i = 0; i < depth; i++)
		buf_put(copy->pieces[i].buf);
	if (copy->workers)
		workqueue_destroy(copy->workers);
	if (copy->fd >= 0)
		close(copy->fd);
	return ok ? EXIT_SUCCESS : EXIT_FAILURE;
}
