/* Big-endian loads and stores at any alignment, and a bounded reader. */
#pragma once

#include <endian.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

static inline uint16_t load_be16(const void *p)
{
	uint16_t value;

	memcpy(&value, p, sizeof(value));
	return be16toh(value);
}

static inline uint32_t load_be32(const void *p)
{
	uint32_t value;

	memcpy(&value, p, sizeof(value));
	return be32toh(value);
}

static inline uint64_t load_be64(const void *p)
{
	uint64_t value;

	memcpy(&value, p, sizeof(value));
	return be64toh(value);
}

/* The stores return the byte after the value. */
static inline uint8_t *store_be16(uint8_t *p, uint16_t value)
{
	value = htobe16(value);
	return mempcpy(p, &value, sizeof(value));
}

static inline uint8_t *store_be32(uint8_t *p, uint32_t value)
{
	value = htobe32(value);
	return mempcpy(p, &value, sizeof(value));
}

static inline uint8_t *store_be64(uint8_t *p, uint64_t value)
{
	value = htobe64(value);
	return mempcpy(p, &value, sizeof(value));
}

/* The zero bytes that bring @len to a multiple of four. */
static inline uint32_t pad4(uint64_t len)
{
	return -len & 3;
}

struct cursor {
	const uint8_t *at;
	size_t left;
};

/* Returns NULL, and stays where it is, if fewer than @len bytes are left. */
static inline const uint8_t *cursor_take(struct cursor *in, uint64_t len)
{
	if (len > in->left)
		return NULL;
	in->at += len;
	in->left -= len;
	return in->at - len;
}

static inline bool cursor_u32(struct cursor *in, uint32_t *value)
{
	if (in->left < sizeof(*value))
		return false;
	*value = load_be32(cursor_take(in, sizeof(*value)));
	return true;
}

/* An XDR opaque<max>: its length, bytes and padding. Returns the bytes, or NULL. */
static inline const uint8_t *cursor_opaque(struct cursor *in, uint32_t max, uint32_t *len)
{
	if (!cursor_u32(in, len) || *len > max)
		return NULL;
	return cursor_take(in, (uint64_t)*len + pad4(*len));
}
