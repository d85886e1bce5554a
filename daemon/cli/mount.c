#include "daemon/cli/mount.h"

#include "rpc/protocols/mount3.h"

#include <errno.h>
#include <stdio.h>

uint64_t mount_port;

struct export_visitor {
	void (*visit)(rpc_bytes path, void *arg);
	void *arg;
};

static bool_t xdr_exports(XDR *xdr, struct export_visitor *visitor)
{
	next_name3 next;

	while (xdr_next_name3(xdr, &next)) {
		if (!next.follows)
			return TRUE;
		visitor->visit(next.next_name3_u.name, visitor->arg);
		/* Its clients are for the server to judge. */
		do {
			if (!xdr_next_name3(xdr, &next))
				return FALSE;
		} while (next.follows);
	}
	return FALSE;
}

#define PROCEDURE(name, encode, decode)                                                            \
	{                                                                                          \
#name, MOUNT3_PROGRAM, MOUNT3_VERSION, MOUNTPROC3_##name, encode, decode,          \
			MNTPATHLEN + 4, MESSAGE_MAX_PAYLOAD, false                                 \
	}

static const struct procedure export = PROCEDURE(EXPORT, NULL, XDR_PROC(xdr_exports));
static const struct procedure mnt =
	PROCEDURE(MNT, XDR_PROC(xdr_rpc_bytes), XDR_PROC(xdr_mountres3));
static const struct procedure umnt = PROCEDURE(UMNT, XDR_PROC(xdr_rpc_bytes), NULL);

static bool try_port(struct remote *mount, const struct remote *nfs, uint16_t port)
{
	remote_init_beside(mount, nfs, port);
	if (remote_open(mount) && remote_probe(mount, MOUNT3_PROGRAM, MOUNT3_VERSION))
		return true;
	remote_close(mount);
	return false;
}

/*
 * MOUNT stays on TCP (RFC 8267). A TCP port that serves it beside NFS comes first, because rpcbind
 * may speak for another server on the same host.
 */
static bool open_mount(struct remote *mount, struct remote *nfs)
{
	const union address *address = nfs->options.addresses;

	/* A server that is not there at all deserves the plainer message. */
	if (!remote_call(nfs, &nfs_null, NULL, 0, NULL))
		return false;
	if (mount_port)
		return try_port(mount, nfs, mount_port) ||
		       remote_explain(mount, &mount->call, "MOUNT");
	if (nfs->options.xprt.kind == XPRT_TCP && try_port(mount, nfs, address_port(address)))
		return true;
	remote_init_beside(mount, nfs, 0);

	int port = remote_find_port(mount->options.addresses, MOUNT3_PROGRAM, MOUNT3_VERSION);

	if ((port > 0 && try_port(mount, nfs, port)) || try_port(mount, nfs, NFS_TCP_PORT))
		return true;
	return fail("%s: found no MOUNT service through rpcbind or on TCP port %u; give its port "
		    "with --mount-port",
		    nfs->name, NFS_TCP_PORT);
}

bool mount_list_exports(struct remote *nfs, void (*visit)(rpc_bytes path, void *arg), void *arg)
{
	struct export_visitor visitor = { visit, arg };
	struct remote mount;

	if (!open_mount(&mount, nfs))
		return false;

	bool ok = remote_call(&mount, &export, NULL, 0, &visitor);

	remote_close(&mount);
	return ok;
}

/* Moves @path past slashes and names that are ".", and returns the length of the name there. */
static size_t next_name(const char **path)
{
	for (;; ++*path) {
		*path += strspn(*path, "/");

		size_t len = strcspn(*path, "/");

		if (len != 1 || **path != '.')
			return len;
	}
}

/* What is left of @path below @dir, or NULL if it is not there. */
static const char *path_below(const char *path, const char *dir)
{
	for (size_t len; (len = next_name(&dir)); dir += len, path += len)
		if (next_name(&path) != len || memcmp(path, dir, len) != 0)
			return NULL;
	return path;
}

struct export_search {
	const char *path;
	const char *rest; /* of path, below the deepest export so far */
	char deepest[MNTPATHLEN + 1];
};

static void consider_export(rpc_bytes path, void *arg)
{
	struct export_search *search = arg;
	char text[MNTPATHLEN + 1] = "";

	if (path.len > MNTPATHLEN)
		return;
	memcpy(text, path.data, path.len);

	const char *rest = path_below(search->path, text);

	if (rest && (!search->rest || rest > search->rest)) {
		search->rest = rest;
		memcpy(search->deepest, text, sizeof(text));
	}
}

static bool mount_export(struct remote *mount, struct export_search *search, struct handle *root)
{
	struct export_visitor visitor = { consider_export, search };
	mountres3 results;

	if (!remote_call(mount, &export, NULL, 0, &visitor))
		return false;
	/* Some servers list nothing, or not everything, to some clients. */
	rpc_bytes path = text_bytes(search->rest ? search->deepest : search->path);

	if (path.len > MNTPATHLEN)
		return nfs_check(MNT3ERR_NAMETOOLONG, &mnt, search->path);
	if (!remote_call(mount, &mnt, &path, 0, &results))
		return false;
	if (results.status != MNT3_OK && !search->rest)
		return fail(
			"%s is in no export of the server; 'rpcrdma ls' with no path lists them",
			search->path);
	if (results.status == MNT3ERR_ACCES)
		return fail("%s: MNT: %s; check the server's client rules, and run as root if it "
			    "wants a privileged port",
			    search->deepest, strerror(EACCES));
	if (!nfs_check(results.status, &mnt, search->deepest) ||
	    !handle_set(root, results.mountres3_u.ok.handle))
		return false;
	/* This only takes us off the server's list of mounts; the handle stays good. */
	remote_try(mount, &umnt, &path, 0, NULL);
	return true;
}

static bool walk_down(struct remote *nfs, const char *rest, struct handle *parent,
		      struct object *found, bool *exists)
{
	char name[PATH_MAX] = "the export";

	if (!nfs_stat(nfs, found, name))
		return false;
	for (size_t len; (len = next_name(&rest));) {
		if (found->attributes.type != NF3DIR)
			return fail("%s is %s", name,
				    found->attributes.type == NF3LNK
					    ? "a symbolic link, which is not followed"
					    : "not a directory");
		snprintf(name, sizeof(name), "%.*s", (int)len, rest);
		rest += len;
		*parent = found->handle;
		if (!nfs_find(nfs, parent, name, found, *rest ? NULL : exists))
			return false;
	}
	return true;
}

bool mount_walk_parent(struct remote *nfs, const char *path, struct handle *parent,
		       struct object *found, bool *exists)
{
	struct export_search search = { .path = path };
	struct remote mount;

	if (!*path)
		return fail("the URL needs a path, as in %s/srv/data", nfs->name);
	if (!open_mount(&mount, nfs))
		return false;

	bool ok = mount_export(&mount, &search, &found->handle);

	remote_close(&mount);
	if (exists)
		*exists = true;
	return ok && walk_down(nfs, search.rest ? search.rest : "", parent, found, exists);
}

bool mount_walk(struct remote *nfs, const char *path, struct object *found)
{
	struct handle parent;

	return mount_walk_parent(nfs, path, &parent, found, NULL);
}
