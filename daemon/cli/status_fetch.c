/* Finds a daemon's control socket and reads its report. */
#include "daemon/cli/status.h"

#include "daemon/cli/command.h"
#include "daemon/places.h"
#include "xprt/base/clock.h"

#include <errno.h>
#include <glob.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#define TIMEOUT_SECONDS 10
#define MAX_REPORT (1024 * MIB)
#define END "\nend\n"

/* Anybody may make a socket where ours would be, in /tmp. */
static bool is_ours(int fd)
{
	struct ucred peer;
	socklen_t size = sizeof(peer);

	return !geteuid() ||
	       (!getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &size) && peer.uid == geteuid());
}

static int connect_to_only(const glob_t *found, const char *folder)
{
	const char *first = NULL;
	int chosen = -1;

	for (size_t i = 0; i < found->gl_pathc; i++) {
		int fd = control_connect(found->gl_pathv[i]);

		if (fd < 0)
			continue;
		if (!is_ours(fd)) {
			close(fd);
		} else if (first) {
			fail("several daemons run, at %s and %s; choose one with --control", first,
			     found->gl_pathv[i]);
			close(fd);
			close(chosen);
			return -1;
		} else {
			first = found->gl_pathv[i];
			chosen = fd;
		}
	}
	if (!first)
		fail("no rpcrdmad has a control socket in %s; start one, run this as its user, or "
		     "name its socket with --control",
		     folder);
	return chosen;
}

static int connect_to_default(void)
{
	char folder[PATH_MAX];
	char pattern[PATH_MAX + sizeof("*/" CONTROL_NAME "*")];
	glob_t found = { 0 };

	find_runtime_dir(folder);
	/* The first star takes in the gateway unit's folder. */
	snprintf(pattern, sizeof(pattern), "%s*/" CONTROL_NAME "*", folder);
	glob(pattern, 0, NULL, &found);

	int fd = connect_to_only(&found, folder);

	globfree(&found);
	return fd;
}

static bool receive(int fd, FILE *out)
{
	char chunk[16 * KIB];

	for (size_t total = 0; total < MAX_REPORT;) {
		if (!poll(&(struct pollfd){ fd, POLLIN, 0 }, 1, TIMEOUT_SECONDS * 1000))
			return fail("the daemon did not answer within %d s", TIMEOUT_SECONDS);

		ssize_t len = read(fd, chunk, sizeof(chunk));

		if (len <= 0)
			return !len || fail("cannot read from the daemon: %s", strerror(errno));
		total += fwrite(chunk, 1, (size_t)len, out);
		if (ferror(out))
			return fail("out of memory");
	}
	return fail("the report is longer than %zu MiB", MAX_REPORT / MIB);
}

static bool parse_field(struct field *field, char *text)
{
	char *mark = strpbrk(text, (char[]){ FIELD_TEXT, FIELD_NUMBER, FIELD_SWITCH, '\0' });

	if (!mark)
		return false;
	*field = (struct field){ text, mark + 1, strtoull(mark + 1, NULL, 10),
				 (enum field_type) * mark };
	*mark = '\0';
	return true;
}

static bool parse(struct status *status, size_t len)
{
	size_t tabs = 0;
	size_t lines = 0;

	if (len < strlen(END) || strcmp(status->text + len - strlen(END), END) != 0)
		return fail("no whole report came; only the daemon's user and root may ask");
	status->text[len - strlen(END)] = '\0';
	for (const char *at = status->text; *at; at++) {
		tabs += *at == '\t';
		lines += *at == '\n';
	}
	status->records = calloc(lines + 1, sizeof(*status->records));
	status->fields = calloc(tabs + 1, sizeof(*status->fields));
	if (!status->records || !status->fields)
		return fail("out of memory");

	struct field *field = status->fields;

	for (char *rest = status->text; rest;) {
		struct record *record = &status->records[status->record_count++];
		char *line = strsep(&rest, "\n");

		*record = (struct record){ .kind = strsep(&line, "\t"), .fields = field };
		for (; line; record->field_count++)
			if (!parse_field(field++, strsep(&line, "\t")))
				return fail("the report is malformed");
	}
	return true;
}

bool status_fetch(struct status *status, const char *path)
{
	size_t len = 0;
	int fd = path ? control_connect(path) : connect_to_default();

	*status = (struct status){ .time = clock_now() };
	if (fd < 0)
		return path && fail("cannot reach a daemon at %s: %s", path, strerror(-fd));

	FILE *out = open_memstream(&status->text, &len);
	bool ok = out ? receive(fd, out) : fail("out of memory");

	if (out)
		fclose(out);
	close(fd);
	return ok && (status->text ? parse(status, len) : fail("out of memory"));
}

void status_free(struct status *status)
{
	free(status->records);
	free(status->fields);
	free(status->text);
}
