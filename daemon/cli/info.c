#include "daemon/cli/json.h"
#include "daemon/cli/nfs41.h"
#include "daemon/cli/remote.h"
#include "rpc/protocols/mount3.h"
#include "rpc/protocols/nfs3.h"

#include <stdio.h>

#define MAX_VERSION 4
#define MAX_MINOR_VERSION 2
#define NFS4ERR_MINOR_VERS_MISMATCH 10021

static struct program {
	const char *name;
	uint32_t number;
	unsigned int count;
	char versions[MAX_VERSION + MAX_MINOR_VERSION][sizeof("4.2")];
} programs[] = {
	{ .name = "nfs", NFS3_PROGRAM },
	{ .name = "mount", MOUNT3_PROGRAM },
	{ .name = "nlm", 100021 },
	{ .name = "nfs_acl", 100227 },
};

/* No tag, and one operation. It may fail, but the minor version is judged first. */
static bool_t xdr_putrootfh(XDR *xdr, uint32_t *minor_version)
{
	uint32_t words[] = { 0, *minor_version, 1, OP_PUTROOTFH };

	return xdr_vector(xdr, (char *)words, ARRAY_SIZE(words), sizeof(*words),
			  XDR_PROC(xdr_u_int));
}

static bool has_minor_version(struct remote *remote, uint32_t minor)
{
	static const struct procedure compound = {
		.program = NFS3_PROGRAM,
		.version = NFS4_VERSION,
		.number = NFSPROC4_COMPOUND,
		.encode = XDR_PROC(xdr_putrootfh),
		.decode = XDR_PROC(xdr_u_int),
		.args_max = 4 * BYTES_PER_XDR_UNIT,
		.results_max = 16 * BYTES_PER_XDR_UNIT,
	};
	uint32_t status;

	return remote_try(remote, &compound, &minor, 0, &status) &&
	       status != NFS4ERR_MINOR_VERS_MISMATCH;
}

static void add_version(struct program *program, uint32_t version, int minor)
{
	char *text = program->versions[program->count++];

	*text++ = (char)('0' + version);
	if (minor >= 0) {
		*text++ = '.';
		*text = (char)('0' + minor);
	}
}

static bool probe_versions(struct remote *remote, struct program *program)
{
	for (uint32_t version = 1; version <= MAX_VERSION; version++) {
		unsigned int before = program->count;
		bool answers = remote_probe(remote, program->number, version);

		if (remote->call.error)
			return remote_explain(remote, &remote->call, "NULL");
		if (answers && program->number == NFS3_PROGRAM && version == NFS4_VERSION)
			for (int minor = 0; minor <= MAX_MINOR_VERSION; minor++)
				if (has_minor_version(remote, minor))
					add_version(program, version, minor);
		if (answers && program->count == before)
			add_version(program, version, -1);
	}
	return true;
}

static const char *yes_or_no(bool value)
{
	return value ? "yes" : "no";
}

static void print_text(const struct remote *remote, const struct xprt *xprt)
{
	printf("server               %s\n", remote->name);
	printf("address              %s\n", address_format(&xprt->peer).text);
	printf("local address        %s\n", address_format(&xprt->local).text);
	printf("provider             %s\n", xprt->provider);
	if (xprt->kind == XPRT_RDMA) {
		printf("device               %s\n", *xprt->device ? xprt->device : "none");
		printf("inline send          %u bytes\n", xprt->inline_send);
		printf("inline receive       %u bytes\n", xprt->inline_receive);
		printf("credits              %u\n", xprt->call_credits);
		printf("remote invalidation  %s\n", yes_or_no(xprt->remote_invalidation));
		printf("CRC in software      %s\n", yes_or_no(xprt->crc));
	}
	for (size_t i = 0; i < ARRAY_SIZE(programs); i++) {
		printf("%-20s %s", programs[i].name, programs[i].count ? "version" : "not served");
		for (unsigned int j = 0; j < programs[i].count; j++)
			printf("%s %s", j ? "," : "", programs[i].versions[j]);
		putchar('\n');
	}
}

static void print_json(const struct remote *remote, const struct xprt *xprt)
{
	json_begin_object(NULL);
	json_string("server", remote->name);
	json_string("address", address_format(&xprt->peer).text);
	json_string("local_address", address_format(&xprt->local).text);
	json_string("provider", xprt->provider);
	if (xprt->kind == XPRT_RDMA) {
		json_string("device", *xprt->device ? xprt->device : NULL);
		json_uint("inline_send", xprt->inline_send);
		json_uint("inline_receive", xprt->inline_receive);
		json_uint("credits", xprt->call_credits);
		json_bool("remote_invalidation", xprt->remote_invalidation);
		json_bool("crc", xprt->crc);
	}
	json_begin_object("versions");
	for (size_t i = 0; i < ARRAY_SIZE(programs); i++) {
		json_begin_array(programs[i].name);
		for (unsigned int j = 0; j < programs[i].count; j++)
			json_string(NULL, programs[i].versions[j]);
		json_end_array();
	}
	json_end_object();
	json_end_object();
}

static bool describe(struct remote *remote)
{
	for (size_t i = 0; i < ARRAY_SIZE(programs); i++)
		if (!probe_versions(remote, &programs[i]))
			return false;

	const struct xprt *xprt = rpc_client_xprt(remote->client);

	if (!xprt)
		return fail("%s: the server closed the connection", remote->name);
	(json_wanted ? print_json : print_text)(remote, xprt);
	return true;
}

static int run(char **operands)
{
	struct remote remote;
	struct rpc_url url;
	bool ok = remote_init(&remote, &url, operands[0], REMOTE_PROBE_TIMEOUT) &&
		  remote_open(&remote) && describe(&remote);

	remote_close(&remote);
	return ok ? EXIT_SUCCESS : EXIT_FAILURE;
}

const struct command info_command = {
	.name = "info",
	.operands = "URL",
	.min_operands = 1,
	.max_operands = 1,
	.summary = "Show what a connection negotiates, and which versions answer",
	.examples = "  rpcrdma info rdma://server\n"
		    "  rpcrdma info --json --inline-size 64K rdma://server\n",
	.flags = { remote_flags },
	.run = run,
};
