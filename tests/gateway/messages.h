/* RPC messages written word by word, so that they owe nothing to the code under test. */
#pragma once

#include "xprt/message.h"

enum {
	NFS = 100003,
	MOUNT = 100005,
	NLM = 100021,
	NFSACL = 100227,
	PRIVATE = 0x20000123,
};

enum {
	OP_GETATTR = 9,
	OP_PUTFH = 22,
	OP_READ = 25,
	OP_READLINK = 27,
	OP_WRITE = 38,
};

enum security {
	PLAIN,
	KRB5,
	KRB5I,
	KRB5P,
};

/* The buffer is large: make these static. */
struct draft {
	bool blank; /* zeros in place of random bytes */
	uint32_t len;
	/* Where the items that put_direct() wrote begin, and their lengths. */
	unsigned int item_count;
	struct item {
		uint32_t offset;
		uint32_t len;
	} items[64];
	_Alignas(8) uint8_t bytes[MESSAGE_MAX_SIZE];
};

/* Each of these four starts @draft afresh. */
void start_call(struct draft *draft, uint32_t xid, uint32_t program, uint32_t version,
		uint32_t procedure, enum security security);
void start_reply(struct draft *draft, uint32_t xid);
void start_compound(struct draft *draft, uint32_t xid, uint32_t operations, enum security security);
void start_compound_reply(struct draft *draft, uint32_t xid, uint32_t operations);

#define put(draft, ...)                                                                            \
	put_words(draft, (const uint32_t[]){ __VA_ARGS__ },                                        \
		  sizeof((const uint32_t[]){ __VA_ARGS__ }) / sizeof(uint32_t))
void put_words(struct draft *draft, const uint32_t *words, size_t count);
/* These three write random bytes, and padding. */
void put_bytes(struct draft *draft, uint32_t len);
void put_opaque(struct draft *draft, uint32_t len);
void put_direct(struct draft *draft, uint32_t len);

/* NFSv4 operations and their results. */
void put_putfh(struct draft *draft);
void put_read(struct draft *draft, uint32_t count);
void put_read_result(struct draft *draft, uint32_t len);
void put_write(struct draft *draft, uint32_t len);

struct span draft_span(struct draft *draft);
/* Whether @message, as one XDR stream, is exactly @draft. */
bool draft_equals(const struct draft *draft, const struct message *message);
