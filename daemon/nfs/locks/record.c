#include "daemon/nfs/locks/record.h"

#include "xprt/base/log.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <netdb.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

struct record_name {
	char text[NAME_MAX + 1];
};

/* getnameinfo() keeps the interface of a link-local address. */
static struct record_name name_of(const union address *client, const union address *server)
{
	char hosts[2][NAME_MAX / 2] = { "", "" };
	struct record_name name;

	getnameinfo(&client->any, address_size(client), hosts[0], sizeof(hosts[0]), NULL, 0,
		    NI_NUMERICHOST);
	getnameinfo(&server->any, address_size(server), hosts[1], sizeof(hosts[1]), NULL, 0,
		    NI_NUMERICHOST);
	snprintf(name.text, sizeof(name.text), "%s,%s", hosts[0], hosts[1]);
	return name;
}

static bool parse_host(const char *text, union address *address)
{
	struct addrinfo hints = { .ai_flags = AI_NUMERICHOST, .ai_socktype = SOCK_STREAM };
	struct addrinfo *found;

	if (getaddrinfo(text, NULL, &hints, &found))
		return false;
	address_set(address, found->ai_addr);
	freeaddrinfo(found);
	return true;
}

static bool parse_name(const char *text, union address *client, union address *server)
{
	struct record_name name;
	char *rest = name.text;

	snprintf(name.text, sizeof(name.text), "%s", text);
	strsep(&rest, ",");
	return rest && parse_host(name.text, client) && parse_host(rest, server);
}

int record_open(const char *state_dir)
{
	int parent = open(state_dir, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	int record = -1;

	if (parent < 0)
		return -errno;
	if (mkdirat(parent, RECORD_FOLDER, 0700) == 0 ? fsync(parent) == 0 : errno == EEXIST)
		record = openat(parent, RECORD_FOLDER, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	if (record < 0)
		record = -errno;
	close(parent);
	return record;
}

int record_add(int record, const union address *client, const union address *server)
{
	if (mknodat(record, name_of(client, server).text, S_IFREG | 0600, 0) && errno != EEXIST)
		return -errno;
	return fsync(record) ? -errno : 0;
}

/* One that comes back after a crash costs only a grace period. */
void record_remove(int record, const union address *client, const union address *server)
{
	unlinkat(record, name_of(client, server).text, 0);
}

int record_each(int record, record_visitor *visit, void *arg)
{
	struct dirent **entries;
	int count = scandirat(record, ".", &entries, NULL, NULL);
	int error = 0;

	if (count < 0)
		return -errno;
	for (int i = 0; i < count; i++) {
		const char *name = entries[i]->d_name;
		union address client;
		union address server;

		if (parse_name(name, &client, &server))
			error = error ? error : visit(arg, &client, &server);
		else if (name[0] != '.')
			log_warning(RECORD_FOLDER
				    "/%s in the state directory names no client; remove it",
				    name);
		free(entries[i]);
	}
	free(entries);
	return error;
}
