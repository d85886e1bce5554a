/* Just enough of NFSv4.1 to read and write: a session for each connection, and no other state. */
#include "daemon/cli/bench/bench.h"

#define MINOR_VERSION 1
/* Room for a COMPOUND around its data, with a handle and a name. */
#define OVERHEAD_MAX 640
#define MAX_OPERATIONS 4
/* The first of the programs that RFC 5531 leaves for transient use. No callback ever comes. */
#define CALLBACK_PROGRAM 0x40000000

#define COMPOUND(name, args, results, direct)                                                      \
	{                                                                                          \
		name, NFS3_PROGRAM, NFS4_VERSION, NFSPROC4_COMPOUND, XDR_PROC(xdr_##args),         \
			XDR_PROC(xdr_##results), OVERHEAD_MAX, OVERHEAD_MAX, direct                \
	}

static const struct procedure exchange_id =
	COMPOUND("EXCHANGE_ID", exchange_id4args, exchange_id4res, false);
static const struct procedure create_session =
	COMPOUND("CREATE_SESSION", create_session4args, create_session4res, false);
static const struct procedure reclaim_complete =
	COMPOUND("RECLAIM_COMPLETE", reclaim_complete4args, u_int, false);
static const struct procedure destroy_session =
	COMPOUND("DESTROY_SESSION", destroy_session4args, u_int, false);
static const struct procedure destroy_clientid =
	COMPOUND("DESTROY_CLIENTID", destroy_clientid4args, u_int, false);
static const struct procedure lookup4 = COMPOUND("NFSv4.1 LOOKUP", lookup4args, lookup4res, false);
static const struct procedure read4 = COMPOUND("NFSv4.1 READ", read4args, read4res, true);
static const struct procedure write4 = COMPOUND("NFSv4.1 WRITE", write4args, write4res, false);

static call_head4 head(unsigned int operations)
{
	return (call_head4){ 0, MINOR_VERSION, operations };
}

/* How the next COMPOUND of the @number-th of all slots begins. */
static sequence4args sequence(struct bench *bench, uint64_t depth, uint64_t number,
			      unsigned int operations)
{
	return (sequence4args){ .head = head(operations),
				.operation = OP_SEQUENCE,
				.session = bench->connections[number / depth].session,
				.sequence = ++bench->slots[number].sequence,
				.slot = number % depth,
				.highest_slot = depth - 1 };
}

/* A SEQUENCE and a PUTFH, for one more operation, of which it sets the offset. */
static void begin_transfer(struct slot *slot, sequence4args *start, putfh4args *file,
			   uint64_t *offset)
{
	struct bench *bench = slot->bench;

	*start = sequence(bench, bench->load.depth, slot - bench->slots, 3);
	*file = (putfh4args){ OP_PUTFH, { handle_bytes(slot_choose_block(slot, offset)) } };
}

static bool send_read(struct slot *slot)
{
	read4args args = { .operation = OP_READ, .count = slot->bench->size };

	begin_transfer(slot, &args.sequence, &args.file, &args.offset);
	return slot_send(slot, &read4, &args, args.count);
}

static enum progress receive_read(struct slot *slot)
{
	read4res results;

	if (!slot_receive(slot, &read4, &results))
		return OPERATION_FAILED;
	return slot_check_read(slot, &results.read4res_u.ok.data);
}

static bool send_write(struct slot *slot)
{
	write4args args = { .operation = OP_WRITE,
			    .stable = slot->bench->stable ? FILE_SYNC : UNSTABLE,
			    .data = slot->bench->payload };

	begin_transfer(slot, &args.sequence, &args.file, &args.offset);
	return slot_send(slot, &write4, &args, 0);
}

static enum progress receive_write(struct slot *slot)
{
	write4res results;
	const write4ok *ok = &results.write4res_u.ok;

	if (!slot_receive(slot, &write4, &results))
		return OPERATION_FAILED;
	return slot_check_write(slot, ok->count, ok->committed);
}

const struct operation session_operations[] = {
	{ "read", NEEDS_DATA, false, send_read, receive_read },
	{ "write", NEEDS_DATA, true, send_write, receive_write },
	{ 0 },
};

/* Sets @next to the sequence number for CREATE_SESSION. */
static bool make_client(struct connection *connection, uint32_t *next)
{
	struct remote *remote = &connection->remote;
	char owner[UNIQUE_NAME_SIZE];
	exchange_id4res results;

	nfs_unique_name(owner, "rpcrdma-bench-");

	exchange_id4args args = { head(1), OP_EXCHANGE_ID, .owner = text_bytes(owner) };

	/* Its results may hold three names, each of up to 1 KiB. */
	if (!nfs_call(remote, &exchange_id, &args, 4 * KIB, &results, remote->name))
		return false;
	connection->client_id = results.exchange_id4res_u.ok.client_id;
	connection->has_client = true;
	*next = results.exchange_id4res_u.ok.sequence;
	return true;
}

static bool make_session(struct connection *connection, uint32_t size, uint32_t depth)
{
	struct remote *remote = &connection->remote;
	uint32_t room = size + 4 * KIB;
	create_session4args args = {
		head(1),
		OP_CREATE_SESSION,
		.fore = { 0, room, room, OVERHEAD_MAX, MAX_OPERATIONS, depth, 0 },
		.back = { 0, 4 * KIB, 4 * KIB, 0, 2, 1, 0 },
		.callback_program = CALLBACK_PROGRAM,
		.callback_flavors = 1,
		.callback_flavor = AUTH_NONE,
	};
	create_session4res results;
	const create_session4ok *ok = &results.create_session4res_u.ok;

	if (!make_client(connection, &args.sequence))
		return false;
	args.client_id = connection->client_id;
	if (!nfs_call(remote, &create_session, &args, 0, &results, remote->name))
		return false;
	connection->session = ok->session;
	connection->has_session = true;
	return ok->fore.slots >= depth ||
	       fail("the server's sessions allow a --depth of at most %u", ok->fore.slots);
}

static bool open_session(struct bench *bench, const struct load *load, uint64_t number)
{
	struct connection *connection = &bench->connections[number];
	uint32_t status;

	if (!make_session(connection, bench->size, load->depth))
		return false;

	reclaim_complete4args args = { sequence(bench, load->depth, number * load->depth, 2),
				       OP_RECLAIM_COMPLETE, false };

	return remote_call(&connection->remote, &reclaim_complete, &args, 0, &status) &&
	       nfs_check(status, &reclaim_complete, connection->remote.name);
}

/* A @dir of no length is the root. @found may be @dir. */
static bool look_up(struct bench *bench, const struct load *load, const struct handle *dir,
		    const char *name, struct handle *found)
{
	lookup4args args = { sequence(bench, load->depth, 0, 4),
			     { dir->len ? OP_PUTFH : OP_PUTROOTFH, { handle_bytes(dir) } },
			     OP_LOOKUP,
			     text_bytes(name),
			     OP_GETFH };
	lookup4res results;

	return remote_call(&bench->connections[0].remote, &lookup4, &args, 0, &results) &&
	       nfs_check(results.status, &lookup4, name) &&
	       handle_set(found, results.lookup4res_u.ok.handle);
}

static bool find_files(struct bench *bench, const struct load *load, const char *path)
{
	char *names = strdupa(path), name[BENCH_NAME_SIZE];
	struct handle dir = { 0 };

	for (const char *next; (next = strsep(&names, "/"));)
		if (*next && !look_up(bench, load, &dir, next, &dir))
			return fail("give the directory's NFSv4 path with --v4-path");
	if (!look_up(bench, load, &dir, bench->dir_name, &dir))
		return false;
	for (uint64_t i = 0; i < bench->file_count; i++)
		if (!look_up(bench, load, &dir, files_name(name, i), &bench->files[i]))
			return false;
	return true;
}

bool sessions_open(struct bench *bench, const struct load *load, const char *path)
{
	for (uint64_t i = 0; i < load->connections; i++)
		if (!open_session(bench, load, i))
			return false;
	return find_files(bench, load, path);
}

/* What a server does not let go of now goes when its lease ends. */
void sessions_close(struct bench *bench, const struct load *load)
{
	uint32_t status;
	bool answers = true;

	for (uint64_t i = 0; i < load->connections && answers; i++) {
		struct connection *connection = &bench->connections[i];
		destroy_session4args session = { head(1), OP_DESTROY_SESSION, connection->session };
		destroy_clientid4args client = { head(1), OP_DESTROY_CLIENTID,
						 connection->client_id };

		if (connection->has_session)
			answers = remote_try(&connection->remote, &destroy_session, &session, 0,
					     &status);
		if (connection->has_client && answers)
			answers = remote_try(&connection->remote, &destroy_clientid, &client, 0,
					     &status);
	}
}
