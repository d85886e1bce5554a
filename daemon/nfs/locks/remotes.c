#include "daemon/nfs/locks/remotes.h"

#include "rpc/bind/lookup.h"

#include <errno.h>

#define LOOKUP_TIMEOUT (5 * SECOND)
#define IDLE_TIME (30 * SECOND)
#define ARGS_MAX (2 * NLM_MAX_BYTES + 256)
#define RESULT_MAX (NLM_MAX_BYTES + 64)

struct remote {
	struct list link; /* until it is closed */
	struct locks *locks;
	struct remote_program program;
	struct rpcbind_lookup lookup;
	struct rpc_client *client;
	bool looking_up;
	bool connected;
	int error; /* why it is closed */
	struct list unsent;
	unsigned int in_flight;
	struct task advance;
	struct timer idle;
};

static void remote_close(struct remote *remote, int error)
{
	if (remote->error)
		return;
	remote->error = error;
	list_remove(&remote->link);
	remote->locks->remote_count--;
	timer_stop(&remote->idle);
	if (remote->looking_up)
		rpcbind_lookup_cancel(&remote->lookup);
	if (remote->client)
		rpc_client_destroy(remote->client);
	loop_defer(remote->locks->loop, &remote->advance);
}

static void answered(struct rpc_call *rpc)
{
	struct remote_call *call = container_of(rpc, struct remote_call, rpc);
	struct remote *remote = call->remote;
	int error = rpc->error && remote->error ? remote->error : rpc->error;

	if (!error && (rpc->reply.status != RPC_SUCCESS ||
		       (call->decode && !rpc_call_decode(rpc, call->decode, call->result))))
		error = -EPROTO;
	rpc_call_release(rpc);
	/* The port may be another program's by now. Silence is no fault: some get no reply. */
	if (error == -EPROTO)
		remote_close(remote, error);
	remote->in_flight--;
	loop_defer(remote->locks->loop, &remote->advance);
	call->done(call, error);
}

static int send_call(struct remote *remote, struct remote_call *call)
{
	call->rpc = (struct rpc_call){
		.header = { .program = remote->program.number,
			    .version = remote->program.version,
			    .procedure = call->procedure,
			    .cred.flavor = AUTH_SYS },
		.timeout = call->timeout,
		.transport.reply_max = RESULT_MAX,
		.done = answered,
	};

	int error = rpc_client_call(remote->client, &call->rpc, call->encode, call->args, ARGS_MAX);

	call->sent = !error;
	remote->in_flight += call->sent;
	return error;
}

static bool remote_idle(const struct remote *remote)
{
	return !remote->in_flight && list_empty(&remote->unsent);
}

static void advance(struct task *task)
{
	struct remote *remote = container_of(task, struct remote, advance);
	struct remote_call *call;

	while ((remote->connected || remote->error) &&
	       (call = list_pop(&remote->unsent, struct remote_call, link))) {
		int error = remote->error ? remote->error : send_call(remote, call);

		if (error)
			call->done(call, error);
	}
	if (!remote->error) {
		timer_start(&remote->idle, IDLE_TIME);
	} else if (!remote->in_flight && !remote->looking_up) {
		task_cancel(task);
		locks_put(remote->locks);
		free(remote);
	}
}

static void idle_expired(struct timer *timer)
{
	struct remote *remote = container_of(timer, struct remote, idle);

	if (remote_idle(remote))
		remote_close(remote, -ECANCELED);
}

/* The client would connect again and repeat its calls, but the program may have moved. */
static void connection_changed(void *arg, int error)
{
	struct remote *remote = arg;

	remote->connected = !error;
	if (error)
		remote_close(remote, error);
	loop_defer(remote->locks->loop, &remote->advance);
}

static void port_found(struct rpcbind_lookup *lookup, int port)
{
	struct remote *remote = container_of(lookup, struct remote, lookup);
	struct rpc_client_options options = {
		.addresses = { remote->program.host },
		.address_count = 1,
		.xprt = { .kind = XPRT_TCP,
			  .credits = XPRT_MAX_CREDITS,
			  .source = remote->program.source },
		.changed = connection_changed,
		.arg = remote,
	};

	remote->looking_up = false;
	if (port > 0 && !remote->error) {
		address_set_port(&options.addresses[0], port);
		remote->client = rpc_client_create(remote->locks->loop, &options);
	}
	if (!remote->client)
		remote_close(remote, port < 0 ? port : -ENOMEM);
	loop_defer(remote->locks->loop, &remote->advance);
}

static struct remote *remote_open(struct locks *locks, const struct remote_program *program)
{
	struct remote *remote = calloc(1, sizeof(*remote));

	if (!remote)
		return NULL;
	remote->lookup = (struct rpcbind_lookup){ .host = program->host,
						  .program = program->number,
						  .version = program->version,
						  .timeout = LOOKUP_TIMEOUT,
						  .done = port_found };
	if (rpcbind_lookup_start(locks->loop, &remote->lookup)) {
		free(remote);
		return NULL;
	}
	remote->locks = locks;
	remote->program = *program;
	remote->looking_up = true;
	list_init(&remote->link);
	list_init(&remote->unsent);
	task_init(&remote->advance, advance);
	timer_init(&remote->idle, locks->loop, idle_expired);
	locks->remote_count++;
	locks_hold(locks);
	return remote;
}

static bool same_program(const struct remote_program *a, const struct remote_program *b)
{
	return a->number == b->number && a->version == b->version &&
	       address_same_host(&a->host, &b->host) && address_same_host(&a->source, &b->source);
}

static struct remote *remote_get(struct locks *locks, const struct remote_program *program)
{
	struct remote *spare = NULL;

	list_for_each(remote, &locks->remotes, struct remote, link) {
		if (same_program(&remote->program, program))
			return remote;
		if (!spare && remote_idle(remote))
			spare = remote;
	}
	if (locks->remote_count == REMOTES_MAX && spare)
		remote_close(spare, -ECANCELED);
	return locks->remote_count < REMOTES_MAX ? remote_open(locks, program) : NULL;
}

int remote_call(struct locks *locks, const struct remote_program *program, struct remote_call *call)
{
	struct remote *remote = locks->stopping ? NULL : remote_get(locks, program);

	call->sent = false;
	if (!remote)
		return -EAGAIN;
	list_remove(&remote->link);
	list_append(&locks->remotes, &remote->link);
	call->remote = remote;
	list_append(&remote->unsent, &call->link);
	loop_defer(locks->loop, &remote->advance);
	return 0;
}

bool remote_withdraw(struct remote_call *call)
{
	if (call->sent)
		return false;
	list_remove(&call->link);
	loop_defer(call->remote->locks->loop, &call->remote->advance);
	return true;
}

void remotes_close(struct locks *locks)
{
	list_for_each_safe(remote, &locks->remotes, struct remote, link)
		remote_close(remote, -ECANCELED);
}
