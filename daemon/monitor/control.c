/* The Unix socket behind `rpcrdma status`. It reads nothing, so a client can change nothing. */
#include "daemon/monitor/gate.h"
#include "daemon/monitor/report.h"
#include "daemon/places.h"
#include "xprt/base/clock.h"
#include "xprt/base/log.h"

#include <errno.h>
#include <event2/bufferevent.h>
#include <fcntl.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#define MAX_CLIENTS 16
#define MAX_DAEMONS 256 /* of one user, with default sockets */
#define CLIENT_TIMEOUT (10 * SECOND)

struct client {
	struct list link;
	struct bufferevent *stream;
	struct report report;
};

static struct sockaddr_un address;
static struct gate gate;
static struct list clients = { &clients, &clients };
static unsigned int client_count;

static void drop(struct client *client)
{
	list_remove(&client->link);
	client_count--;
	bufferevent_free(client->stream);
	if (client->report.text)
		evbuffer_free(client->report.text);
	free(client);
}

static void sent(UNUSED struct bufferevent *stream, void *client)
{
	drop(client);
}

static void broke(UNUSED struct bufferevent *stream, UNUSED short what, void *client)
{
	drop(client);
}

static void send_report(const struct survey *survey)
{
	struct client *client = survey->arg;
	struct timeval timeout = clock_timeval(CLIENT_TIMEOUT);

	report_finish(&client->report, survey);
	bufferevent_setcb(client->stream, NULL, sent, broke, client);
	bufferevent_set_timeouts(client->stream, NULL, &timeout);
	if (client->report.failed || bufferevent_write_buffer(client->stream, client->report.text))
		drop(client);
}

static void add_connection(const struct xprt *xprt, void *client)
{
	report_connection(xprt, &((struct client *)client)->report);
}

static bool is_owner(int fd)
{
	struct ucred peer;
	socklen_t size = sizeof(peer);

	return !getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &size) &&
	       (peer.uid == geteuid() || peer.uid == 0);
}

static void accepted(UNUSED struct evconnlistener *listener, int fd, UNUSED struct sockaddr *peer,
		     UNUSED int peer_size, void *arg)
{
	struct daemon *daemon = arg;
	struct client *client = is_owner(fd) ? calloc(1, sizeof(*client)) : NULL;

	if (client)
		client->stream =
			bufferevent_socket_new(daemon->loop->base, fd, BEV_OPT_CLOSE_ON_FREE);
	if (!client || !client->stream) {
		free(client);
		close(fd);
		return;
	}
	list_append(&clients, &client->link);
	client_count++;
	client->report.text = evbuffer_new();
	if (!client->report.text || !survey_start(daemon, add_connection, send_report, client))
		drop(client);
	gate_check(&gate);
}

static bool full(UNUSED const struct gate *unused)
{
	return client_count >= MAX_CLIENTS;
}

/* Only a socket that nobody listens on is ever removed. */
static void remove_if_stale(const char *path)
{
	struct stat status;

	if (lstat(path, &status) || !S_ISSOCK(status.st_mode))
		return;

	int fd = control_connect(path);

	if (fd == -ECONNREFUSED)
		unlink(path);
	else if (fd >= 0)
		close(fd);
}

static int listen_at(int fd, const char *path)
{
	int rc = control_address(path, &address);

	if (rc)
		return rc;
	remove_if_stale(path);
	if (bind(fd, (struct sockaddr *)&address, sizeof(address)) || listen(fd, SOMAXCONN))
		return -errno;
	return 0;
}

/* The first of "control", "control.1" and so on that no other daemon has. */
static int listen_at_default(int fd, char path[PATH_MAX])
{
	int rc = make_runtime_dir(path);
	size_t len = strlen(path);

	if (rc)
		return rc;

	/* Between its bind() and its listen(), another daemon's socket would look stale. */
	int lock = open(path, O_DIRECTORY | O_CLOEXEC);

	if (lock < 0)
		return -errno;
	flock(lock, LOCK_EX);
	rc = -EADDRINUSE;
	for (int i = 0; i < MAX_DAEMONS && rc == -EADDRINUSE; i++) {
		snprintf(path + len, PATH_MAX - len, i ? "/" CONTROL_NAME ".%d" : "/" CONTROL_NAME,
			 i);
		rc = listen_at(fd, path);
	}
	close(lock);
	return rc;
}

static int open_socket(struct daemon *daemon, const char *chosen, char path[PATH_MAX])
{
	int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);

	if (fd < 0)
		return -errno;

	/* Linux gives the file this mode from the start. */
	int rc = fchmod(fd, 0600) ? -errno : 0;

	if (!rc)
		rc = chosen ? listen_at(fd, chosen) : listen_at_default(fd, path);

	struct evconnlistener *listener =
		rc ? NULL
		   : evconnlistener_new(daemon->loop->base, accepted, daemon,
					LEV_OPT_CLOSE_ON_FREE | LEV_OPT_CLOSE_ON_EXEC, 0, fd);

	if (!listener) {
		close(fd);
		return rc ? rc : -ENOMEM;
	}
	gate.full = full;
	gate_attach(&gate, daemon->loop, listener);
	return 0;
}

static bool start(struct daemon *daemon)
{
	const char *chosen = daemon->config->settings.control;
	char path[PATH_MAX] = "";

	if (chosen && !strcmp(chosen, "off"))
		return true;

	int rc = open_socket(daemon, chosen, path);

	if (rc)
		log_at(chosen ? LOG_ERR : LOG_WARNING,
		       "cannot make the control socket %s: %s; choose another with --control",
		       chosen ? chosen : path,
		       rc == -EADDRINUSE ? "that name is in use" : strerror(-rc));
	else
		log_info("control socket %s", address.sun_path);
	return !rc || !chosen;
}

static void stop(struct daemon *daemon)
{
	if (!gate.listener)
		return;
	surveys_finish(daemon);
	list_for_each_safe(client, &clients, struct client, link)
		drop(client);
	unlink(address.sun_path);
	gate_detach(&gate);
	evconnlistener_free(gate.listener);
}

const struct module control_module = { start, stop };
