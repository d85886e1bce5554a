#include "rpc/bind/registrar.h"

#include "rpc/bind/listing.h"

#include <errno.h>

/* rpcbind tells nobody that it has started, or that an entry has gone. */
#define CHECK_PERIOD (5 * SECOND)

struct registrar {
	struct loop *loop; /* its own, since libtirpc's calls block */
	struct timer check;
	struct listing *wanted;
	struct listing *former; /* kept until rpcbind has been told to drop it */
	struct listing *next;	/* on its way to the loop */
};

static void publish(struct timer *check)
{
	struct registrar *registrar = container_of(check, struct registrar, check);

	if (listing_publish(registrar->former, registrar->wanted)) {
		free(registrar->former);
		registrar->former = NULL;
	}
	if (registrar->wanted->count)
		timer_start(check, CHECK_PERIOD);
}

static void replace(void *arg)
{
	struct registrar *registrar = arg;

	timer_stop(&registrar->check);
	if (registrar->former)
		free(registrar->wanted);
	else
		registrar->former = registrar->wanted;
	registrar->wanted = registrar->next;
	publish(&registrar->check);
}

struct registrar *registrar_create(void)
{
	struct registrar *registrar = calloc(1, sizeof(*registrar));

	if (!registrar)
		return NULL;
	registrar->loop = loop_create(NULL);
	if (registrar->loop) {
		timer_init(&registrar->check, registrar->loop, publish);

		int error = loop_start(registrar->loop, "rpcbind");

		if (!error)
			return registrar;
		loop_destroy(registrar->loop);
		errno = -error;
	}
	free(registrar);
	return NULL;
}

int registrar_set(struct registrar *registrar, const struct rpcbind_entry *entries,
		  unsigned int count)
{
	registrar->next = listing_create(entries, count);
	if (!registrar->next)
		return -ENOMEM;
	loop_call(registrar->loop, replace, registrar);
	return 0;
}

void registrar_destroy(struct registrar *registrar)
{
	if (!registrar)
		return;
	if (registrar->wanted)
		registrar_set(registrar, NULL, 0);
	loop_join(registrar->loop);
	timer_stop(&registrar->check);
	loop_destroy(registrar->loop);
	free(registrar->wanted);
	free(registrar->former);
	free(registrar);
}
