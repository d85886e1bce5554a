#include "daemon/cli/format.h"
#include "daemon/cli/json.h"
#include "daemon/cli/mount.h"

#include <inttypes.h>
#include <stdio.h>
#include <sys/stat.h>
#include <time.h>

#define LISTING_SIZE (256 * KIB)

/* Entries are printed in the server's order, so memory does not grow with the directory. */
struct entry {
	struct list link;
	struct object object; /* its handle is empty, or its type 0, if the server left that out */
	char name[];
};

struct batch {
	struct listing listing;
	struct list entries;
};

static const struct {
	char letter;
	const char *name;
} types[] = {
	{ '?', "unknown" },
	[NF3REG] = { '-', "file" },
	[NF3DIR] = { 'd', "directory" },
	[NF3BLK] = { 'b', "block" },
	[NF3CHR] = { 'c', "character" },
	[NF3LNK] = { 'l', "symlink" },
	[NF3SOCK] = { 's', "socket" },
	[NF3FIFO] = { 'p', "fifo" },
};

static uint32_t type_of(const fattr3 *attributes)
{
	return attributes->type < ARRAY_SIZE(types) ? attributes->type : 0;
}

static void print_mode(const fattr3 *attributes)
{
	char text[] = "?rwxrwxrwx";

	text[0] = types[type_of(attributes)].letter;
	for (int i = 0; i < 9; i++)
		if (!(attributes->mode & S_IRUSR >> i))
			text[1 + i] = '-';
	for (int i = 0; i < 3; i++)
		if (attributes->mode & S_ISUID >> i)
			text[3 + 3 * i] = (text[3 + 3 * i] == 'x' ? "sst" : "SST")[i];
	fputs(text, stdout);
}

static void print_text(const char *name, const fattr3 *attributes, const rpc_direct *target)
{
	time_t modified = attributes->mtime_seconds;
	char date[sizeof("1970-01-01 00:00")] = "?";
	struct tm fields;

	if (attributes->type)
		strftime(date, sizeof(date), "%F %R", localtime_r(&modified, &fields));
	print_mode(attributes);
	printf(" %3u %5u %5u %12" PRIu64 " %16s ", attributes->nlink, attributes->uid,
	       attributes->gid, NFS3_JOIN(attributes, size), date);
	print_escaped(name, strlen(name));
	if (target) {
		fputs(" -> ", stdout);
		print_escaped(target->data, target->len);
	}
	putchar('\n');
}

static void print_json(const char *name, const fattr3 *attributes, const rpc_direct *target)
{
	char mode[sizeof("7777")];

	json_begin_object(NULL);
	json_string("name", name);
	json_string("type", types[type_of(attributes)].name);
	if (attributes->type) {
		snprintf(mode, sizeof(mode), "%04o", attributes->mode & ALLPERMS);
		json_string("mode", mode);
		json_uint("links", attributes->nlink);
		json_uint("uid", attributes->uid);
		json_uint("gid", attributes->gid);
		json_uint("size", NFS3_JOIN(attributes, size));
		json_uint("mtime", attributes->mtime_seconds);
	}
	if (target)
		json_bytes("target", target->data, target->len);
	json_end_object();
}

static bool print_object(struct remote *remote, const char *name, const struct object *object)
{
	rpc_bytes args = handle_bytes(&object->handle);
	const rpc_direct *target = NULL;
	READLINK3res results;

	if (object->attributes.type == NF3LNK && args.len) {
		if (!nfs_try(remote, &nfs_readlink, &args, PATH_MAX, &results))
			return false;
		if (results.status == NFS3_OK)
			target = &results.READLINK3res_u.ok.target;
	}
	(json_wanted ? print_json : print_text)(name, &object->attributes, target);
	return true;
}

/* Printing may need calls, which cannot be made while a reply is being decoded. */
static bool keep_entry(struct listing *listing, const entryplus3 *sent)
{
	struct entry *entry = calloc(1, sizeof(*entry) + sent->entry.name.len + 1);

	if (!entry)
		return fail("out of memory");
	list_append(&container_of(listing, struct batch, listing)->entries, &entry->link);
	memcpy(entry->name, sent->entry.name.data, sent->entry.name.len);
	if (sent->attributes.present)
		entry->object.attributes = sent->attributes.post_op_attr_u.attributes;
	return !sent->object.present ||
	       handle_set(&entry->object.handle, sent->object.post_op_fh3_u.handle);
}

/* Servers leave attributes out for mount points, and for directories that we may not search. */
static bool complete_entry(struct remote *remote, const struct handle *dir, struct entry *entry)
{
	diropargs3 args = name_in(dir, entry->name);
	LOOKUP3res results;
	const LOOKUP3resok *ok = &results.LOOKUP3res_u.ok;

	if ((entry->object.attributes.type && entry->object.handle.len) || args.name.len > NAME_MAX)
		return true;
	if (!nfs_try(remote, &nfs_lookup, &args, 0, &results))
		return false;
	if (results.status != NFS3_OK || !ok->attributes.present)
		return true;
	entry->object.attributes = ok->attributes.post_op_attr_u.attributes;
	return handle_set(&entry->object.handle, ok->object);
}

static bool list_directory(struct remote *remote, const struct handle *dir, const char *path)
{
	struct batch batch = { .listing.visit = keep_entry };
	struct entry *entry;
	bool ok = true;

	list_init(&batch.entries);
	while (ok && !batch.listing.eof) {
		READDIRPLUS3args args = nfs_listing_args(dir, &batch.listing, LISTING_SIZE);

		ok = nfs_call(remote, &nfs_readdirplus, &args, LISTING_SIZE, &batch.listing, path);
		while ((entry = list_pop(&batch.entries, struct entry, link))) {
			ok = ok && complete_entry(remote, dir, entry) &&
			     print_object(remote, entry->name, &entry->object);
			free(entry);
		}
	}
	return ok;
}

static void begin_list(const char *key)
{
	if (json_wanted && !json_begun()) {
		json_begin_object(NULL);
		json_begin_array(key);
	}
}

static bool end_list(bool complete)
{
	if (json_wanted) {
		json_end_array();
		json_bool("complete", complete);
		json_end_object();
	}
	return complete;
}

static void print_export(rpc_bytes path, void *arg)
{
	*(bool *)arg = true;
	begin_list("exports");
	if (json_wanted) {
		json_bytes(NULL, path.data, path.len);
	} else {
		print_escaped(path.data, path.len);
		putchar('\n');
	}
}

static bool list_exports(struct remote *remote)
{
	bool printed = false;
	bool ok = mount_list_exports(remote, print_export, &printed);

	if (!ok && !printed)
		return false;
	begin_list("exports");
	return end_list(ok);
}

static bool list_path(struct remote *remote, const char *path)
{
	struct object object;

	if (!mount_walk(remote, path, &object))
		return false;
	begin_list("entries");
	if (object.attributes.type == NF3DIR)
		return end_list(list_directory(remote, &object.handle, path));
	return end_list(print_object(remote, basename(path), &object));
}

static int run(char **operands)
{
	struct remote remote;
	struct rpc_url url;
	bool ok = remote_init(&remote, &url, operands[0], REMOTE_TIMEOUT) && remote_open(&remote) &&
		  (*url.path ? list_path(&remote, url.path) : list_exports(&remote));

	remote_close(&remote);
	return ok ? EXIT_SUCCESS : EXIT_FAILURE;
}

static const struct flag flags[] = { MOUNT_PORT_FLAG, { 0 } };

const struct command ls_command = {
	.name = "ls",
	.operands = "URL",
	.min_operands = 1,
	.max_operands = 1,
	.summary = "List a directory, or with no path the server's exports",
	.examples = "  rpcrdma ls rdma://server\n"
		    "  rpcrdma ls rdma://server/srv/data\n"
		    "  rpcrdma ls --json --mount-port 20048 tcp://server/srv/data\n",
	.flags = { flags, remote_flags },
	.run = run,
};
