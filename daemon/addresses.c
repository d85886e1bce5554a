/* Keeps the rule "localhost" in step with this host's addresses. */
#include "daemon/daemon.h"

#include "config/host.h"
#include "xprt/base/log.h"

#include <errno.h>
#include <linux/rtnetlink.h>
#include <string.h>
#include <unistd.h>

#define RETRY_TIME SECOND

static int netlink = -1;
static struct event changes;
static struct timer retry;

static void refresh(UNUSED struct timer *timer)
{
	int rc = host_refresh_addresses();

	if (rc == -E2BIG) {
		log_warning("only %d of this host's addresses count as " CLIENT_THIS_HOST,
			    HOST_MAX_ADDRESSES);
	} else if (rc) {
		log_warning("cannot list this host's addresses: %s", strerror(-rc));
		timer_start(&retry, RETRY_TIME);
	}
}

/* The messages are only a hint to look again, so it does no harm if some were lost. */
static void changed(int fd, UNUSED short what, UNUSED void *arg)
{
	char byte;

	while (recv(fd, &byte, sizeof(byte), 0) > 0)
		;
	refresh(&retry);
}

static bool start(struct daemon *daemon)
{
	struct sockaddr_nl groups = { .nl_family = AF_NETLINK,
				      .nl_groups = RTMGRP_IPV4_IFADDR | RTMGRP_IPV6_IFADDR };

	netlink = socket(AF_NETLINK, SOCK_RAW | SOCK_NONBLOCK | SOCK_CLOEXEC, NETLINK_ROUTE);
	timer_init(&retry, daemon->loop, refresh);
	event_assign(&changes, daemon->loop->base, netlink, EV_READ | EV_PERSIST, changed, NULL);
	if (netlink < 0 || bind(netlink, (struct sockaddr *)&groups, sizeof(groups)) ||
	    event_add(&changes, NULL)) {
		log_error("cannot follow this host's addresses: %s; allow AF_NETLINK sockets",
			  strerror(errno));
		return false;
	}
	refresh(&retry);
	return true;
}

static void stop(UNUSED struct daemon *daemon)
{
	timer_stop(&retry);
	event_del(&changes);
	if (netlink >= 0)
		close(netlink);
}

const struct module addresses_module = { start, stop };
