#include "tests/locks/rig.h"

#include "daemon/nfs/nfs.h"
#include "rpc/protocols/mount3.h"
#include "rpc/protocols/nfs3.h"
#include "rpc/replay/replay.h"
#include "xprt/engine/provider.h"

#include <dirent.h>
#include <fcntl.h>
#include <net/if.h>
#include <sched.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/mount.h>
#include <unistd.h>

#define LOOPS 2

struct rig rig;

static struct loop *loops[LOOPS];
static struct rpc_server servers[LOOPS];
static struct xprt_listener *listeners[2];
static const struct rpc_program *programs[NFS_MAX_PROGRAMS];
static struct rpc_table table = { .programs = programs };
static struct nfs *nfs;
static char state_dir[64];

static bool write_file(const char *path, const char *text)
{
	int fd = open(path, O_WRONLY);
	bool written = fd >= 0 && write(fd, text, strlen(text)) > 0;

	close(fd);
	return written;
}

static bool become_own_user(void)
{
	char uid_map[32];
	char gid_map[32];

	snprintf(uid_map, sizeof(uid_map), "%1$u %1$u 1", geteuid());
	snprintf(gid_map, sizeof(gid_map), "%1$u %1$u 1", getegid());
	return unshare(CLONE_NEWUSER) == 0 && write_file("/proc/self/setgroups", "deny") &&
	       write_file("/proc/self/uid_map", uid_map) &&
	       write_file("/proc/self/gid_map", gid_map);
}

/* The stand-ins need port 111. The empty /run hides a real rpcbind, and holds our files. */
static void isolate(void)
{
	struct ifreq loopback = { .ifr_name = "lo", .ifr_flags = IFF_UP };

	if ((geteuid() && !become_own_user()) || unshare(CLONE_NEWNET | CLONE_NEWNS))
		suite_skip("cannot make namespaces here");

	int fd = socket(AF_INET, SOCK_DGRAM, 0);

	REQUIRE(ioctl(fd, SIOCSIFFLAGS, &loopback) == 0);
	close(fd);
	REQUIRE(mount("none", "/", "none", MS_REC | MS_PRIVATE, NULL) == 0);
	REQUIRE(mount("run", "/run", "tmpfs", MS_NODEV, "size=16m") == 0);
	rig.loop = loop_create(NULL);
	REQUIRE(rig.loop);
}

void rig_run(void)
{
	loop_run_once(rig.loop, false);
	usleep(100);
}

union address rig_address(const char *host, uint16_t port)
{
	union address address;

	REQUIRE(address_resolve(host, port, &address, 1) == 1);
	return address;
}

struct rpc_client *rig_connect(const char *host, enum xprt_kind kind)
{
	struct rpc_client_options options = {
		.addresses = { rig_address(host, rig.ports[kind]) },
		.address_count = 1,
		.xprt = { .kind = kind,
			  .provider = &iwarp_provider,
			  .privileged_port = rig.privileged },
	};
	struct rpc_client *client = rpc_client_create(rig.loop, &options);

	REQUIRE(client);
	return client;
}

static void call_done(struct rpc_call *rpc)
{
	container_of(rpc, struct rig_call, rpc)->done = true;
}

void rig_call_init(struct rig_call *call, uint32_t program, uint32_t version, uint32_t procedure)
{
	*call = (struct rig_call){ .rpc = { .header = { .program = program,
							.version = version,
							.procedure = procedure,
							.cred.flavor = AUTH_SYS },
					    .transport.reply_max = 2048,
					    .done = call_done } };
}

void rig_send(struct rpc_client *client, struct rig_call *call, xdrproc_t encode, void *args)
{
	REQUIRE(rpc_client_call(client, &call->rpc, encode, args, 4096) == 0);
}

void rig_receive(struct rig_call *call, xdrproc_t decode, void *result)
{
	RIG_WAIT(call->done);
	REQUIRE(rpc_call_decode(&call->rpc, decode, result));
}

static void copy_handle(struct fs_handle *handle, const rpc_bytes *bytes)
{
	handle->len = bytes->len;
	memcpy(handle->data, bytes->data, bytes->len);
}

static void mount_export(void)
{
	rpc_bytes path = { (uint8_t *)rig.export, strlen(rig.export) };
	struct mountres3 result;
	struct rig_call call;

	rig_call_init(&call, MOUNT3_PROGRAM, MOUNT3_VERSION, MOUNTPROC3_MNT);
	rig_send(rig.client, &call, XDR_PROC(xdr_rpc_bytes), &path);
	rig_receive(&call, XDR_PROC(xdr_mountres3), &result);
	REQUIRE(result.status == MNT3_OK);
	copy_handle(&rig.root, &result.mountres3_u.ok.handle);
	rpc_call_release(&call.rpc);
}

void rig_look_up(const char *name, struct fs_handle *handle)
{
	struct diropargs3 args = { { rig.root.data, rig.root.len },
				   { (const uint8_t *)name, strlen(name) } };
	struct LOOKUP3res result;
	struct rig_call call;

	rig_call_init(&call, NFS3_PROGRAM, NFS3_VERSION, NFSPROC3_LOOKUP);
	rig_send(rig.client, &call, XDR_PROC(xdr_diropargs3), &args);
	rig_receive(&call, XDR_PROC(xdr_LOOKUP3res), &result);
	REQUIRE(result.status == NFS3_OK);
	copy_handle(handle, &result.LOOKUP3res_u.ok.object);
	rpc_call_release(&call.rpc);
}

int rig_create(const char *name, struct fs_handle *handle)
{
	char path[128];

	snprintf(path, sizeof(path), "%s/%s", rig.export, name);

	int fd = open(path, O_RDWR | O_CREAT | O_NOFOLLOW, 0644);

	REQUIRE(fd >= 0);
	rig_look_up(name, handle);
	return fd;
}

unsigned int rig_descriptors(const char *prefix)
{
	DIR *dir = opendir("/proc/self/fd");
	unsigned int count = 0;

	REQUIRE(dir);
	for (struct dirent *entry; (entry = readdir(dir));) {
		char target[128] = "";

		count += readlinkat(dirfd(dir), entry->d_name, target, sizeof(target) - 1) > 0 &&
			 strncmp(target, prefix, strlen(prefix)) == 0;
	}
	closedir(dir);
	return count;
}

void rig_reload(void)
{
	struct export_config export = { .path = rig.export };
	struct problem problem;

	REQUIRE(client_rules_parse(&export.clients, rig.clients, &problem));
	REQUIRE(nfs_set_exports(nfs, &export, 1));
	client_rules_free(&export.clients);
}

static bool accept_connection(struct xprt *xprt, void *arg UNUSED)
{
	return rpc_server_accept(&servers[xprt->loop->index], xprt);
}

static void start_listening(void *error)
{
	for (enum xprt_kind kind = XPRT_TCP; kind <= XPRT_RDMA; kind++) {
		struct xprt_listen_options options = {
			.xprt = { .kind = kind, .provider = &iwarp_provider },
			.address.v6.sin6_family = AF_INET6,
			.loops = loops,
			.loop_count = LOOPS,
			.accept = accept_connection,
		};

		if ((*(int *)error = xprt_listen(loops[0], &options, &listeners[kind])))
			return;
		rig.ports[kind] = address_port(xprt_listener_address(listeners[kind]));
	}
}

static void serve(void)
{
	struct replay_cache *replay = replay_cache_create(MIB);
	int error;

	for (unsigned int i = 0; i < LOOPS; i++) {
		loops[i] = loop_create(&(struct loop_options){ .index = i });
		REQUIRE(loops[i] && rpc_server_init(&servers[i], loops[i], &table) == 0);
		servers[i].replay = replay;
		REQUIRE(loop_start(loops[i], "server") == 0);
	}
	nfs = nfs_create(&(struct nfs_options){ .state_dir = state_dir,
						.loops = loops,
						.loop_count = LOOPS,
						.workers = 4,
						.lock_grace = rig.grace });
	REQUIRE(nfs);
	table.count = nfs_programs(nfs, programs);
	rig_reload();
	loop_call(loops[0], start_listening, &error);
	REQUIRE(!error);
	rig.client = rig_connect(RIG_SERVER, XPRT_TCP);
}

static void stop_listening(void *arg UNUSED)
{
	xprt_unlisten(listeners[XPRT_TCP]);
	xprt_unlisten(listeners[XPRT_RDMA]);
}

struct closing {
	struct rpc_server *server;
	bool closed;
};

static void close_connections(void *arg)
{
	struct closing *closing = arg;

	rpc_server_close_all(closing->server);
	closing->closed = list_empty(&closing->server->connections);
}

static void stop_serving(void)
{
	struct replay_cache *replay = servers[0].replay;

	rpc_client_destroy(rig.client);
	loop_call(loops[0], stop_listening, NULL);
	for (unsigned int i = 0; i < LOOPS; i++) {
		struct closing closing = { .server = &servers[i] };

		RIG_WAIT((loop_call(loops[i], close_connections, &closing), closing.closed));
	}
	nfs_destroy(nfs);
	for (unsigned int i = 0; i < LOOPS; i++) {
		loop_join(loops[i]);
		rpc_server_destroy(&servers[i]);
		loop_destroy(loops[i]);
	}
	replay_cache_destroy(replay);
}

void rig_start(void)
{
	if (!rig.loop)
		isolate();
	snprintf(rig.export, sizeof(rig.export), "/run/export.XXXXXX");
	snprintf(state_dir, sizeof(state_dir), "/run/state.XXXXXX");
	REQUIRE(mkdtemp(rig.export) && mkdtemp(state_dir) && chmod(rig.export, 0755) == 0);
	rig.grace = 0;
	rig.privileged = false;
	rig.clients = "*(rw,no_root_squash,insecure)";
	serve();
	mount_export();
}

void rig_restart(void)
{
	stop_serving();
	serve();
}

void rig_stop(void)
{
	stop_serving();
	CU_ASSERT_EQUAL(rig_descriptors(rig.export), 0);
	CU_ASSERT_EQUAL(rig_descriptors(state_dir), 0);
}
