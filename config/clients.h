/* Who may call, and with what rights: client rules in the syntax of exports(5). */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/socket.h>

struct client_rule {
	sa_family_t family; /* AF_UNSPEC matches every address */
	uint8_t network[16];
	uint8_t prefix_len;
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

/* The most specific rule for @peer, which is never an IPv4-mapped address, or NULL. */
const struct client_rule *client_rules_match(const struct client_rules *rules,
					     const struct sockaddr *peer);

/* Returns 0 or -ENOMEM. */
int client_rules_copy(struct client_rules *to, const struct client_rules *from);
void client_rules_free(struct client_rules *rules);
