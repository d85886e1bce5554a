/*
 * A real rpcrdmad, and a folder for it to export. SETTING in the environment says how it runs:
 *
 *   unset    as whoever runs the test, which is root in CI
 *   user     as an ordinary user
 *   overlay  on overlayfs
 *   bare     on overlayfs, and without name_to_handle_at()
 *   kernel   not at all: the kernel's server on this host exports $TMPDIR
 */
#pragma once

#include "tests/suite.h"

#include <stdbool.h>
#include <sys/types.h>

struct server {
	pid_t pid;
	uint16_t rdma_port;
	uint16_t tcp_port;
};

extern struct server server;
/* The working directory. The daemon's files are in its parent, with a folder named "second". */
extern char export_path[];

#define OPEN_RULE "127.0.0.1(rw,no_root_squash,insecure)"

bool setting_is(const char *name);
void need_root(void);

/* Stops what runs, and makes a new export. On overlayfs it has the file lower/file. */
void new_export(void);
/* For the export and for ../second. */
void write_config(const char *clients);
/* Returns false if the daemon exits instead. */
bool try_server(struct server *started);
void start_server(void);
void stop_server(struct server *stopped, int signal);
/* All of the above, and a client. */
void serve(const char *clients);
/* After kill -9, with a new client. */
void restart(void);
void reload(const char *clients);
bool server_logged(const char *text);
/* How many of its descriptors have @text in their path. */
unsigned int server_descriptors(const char *text);

/* A failure ends the case. */
void put_file(const char *path, const char *text, mode_t mode);
/* Until the daemon may keep what it learns about a file that was changed before now. */
void let_files_settle(void);

#define WAIT_UNTIL(condition)                                                                      \
	for (int tries = 0; !(condition); tries++) {                                               \
		REQUIRE(tries < 6000);                                                             \
		usleep(10000);                                                                     \
	}
