/* Who may call, and with what rights: client rules in the syntax of exports(5). */
#pragma once

#include "config/problem.h"

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <sys/socket.h>

#define CLIENT_MAX_RULES 4096
#define CLIENT_THIS_HOST "localhost"
#define CLIENT_NOBODY 65534

struct client_rule {
	sa_family_t family; /* AF_UNSPEC matches every address */
	uint8_t network[16];
	uint8_t prefix_len;
	bool this_host; /* instead of a network: the addresses that host_has_address() knows */
	bool writable;
	bool root_squash;
	bool all_squash;
	bool insecure; /* TCP callers need no privileged port */
	uint32_t anon_uid;
	uint32_t anon_gid;
	char text[64]; /* the addresses as they were written, for logs and MOUNT's export list */
};

struct client_rules {
	struct client_rule *rules;
	unsigned int count;
};

/*
 * The most specific rule for @peer, which is never an IPv4-mapped address, or NULL. Any thread;
 * takes no lock.
 */
const struct client_rule *client_rules_match(const struct client_rules *rules,
					     const struct sockaddr *peer);

/* Returns 0 or -ENOMEM. */
int client_rules_copy(struct client_rules *to, const struct client_rules *from);
void client_rules_free(struct client_rules *rules);

/*
 * Adds the rules in @text, such as "192.0.2.0/24(rw) localhost". Free @rules after a failure
 * too.
 */
bool client_rules_parse(struct client_rules *rules, const char *text, struct problem *problem);
/* With every option spelled out, in a form that parses to the same rule. */
void client_rule_print(const struct client_rule *rule, FILE *out);
/* Likewise for a route, whose rules only admit. */
void client_rule_print_admission(const struct client_rule *rule, FILE *out);
