/* The secret that file handles are signed with. docs/formats.md describes its file. */
#pragma once

#include <sodium.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

struct key {
	uint8_t secret[crypto_shorthash_KEYBYTES];
	dev_t device; /* of its file */
	ino_t inode;
};

/* Reads the key in @state_dir, making one only if there is none. Logs a failure. */
bool key_load(struct key *key, const char *state_dir);

void key_sign(const struct key *key, const void *data, size_t len,
	      uint8_t tag[crypto_shorthash_BYTES]);
/* The same, as a big-endian number. */
uint64_t key_hash(const struct key *key, const void *data, size_t len);
