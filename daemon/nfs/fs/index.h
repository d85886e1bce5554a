/*
 * Where inodes were last seen, for exports whose handles the kernel will not open. It holds only
 * hints, and forgets the least used past its size. Any thread.
 */
#pragma once

#include <limits.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct index *index_create(uint64_t root, size_t max_bytes);
/* Accepts NULL, as do index_note() and index_bury(). */
void index_destroy(struct index *index);

void index_note(struct index *index, uint64_t inode, uint64_t parent, const char *name);
/* The same, but returns false rather than forget another entry. */
bool index_offer(struct index *index, uint64_t inode, uint64_t parent, const char *name);
/* The file whose handle has @tag was deleted. */
void index_bury(struct index *index, uint64_t inode, uint64_t tag);

/* Points @path into @room, relative to the root. -ESTALE if it was buried, -ENOENT if unknown. */
int index_find(struct index *index, uint64_t inode, uint64_t tag, char room[PATH_MAX],
	       const char **path);
