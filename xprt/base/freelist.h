/* Objects of one size, recycled by one thread so that a warm path never calls malloc(). */
#pragma once

#include <sanitizer/asan_interface.h>
#include <stdlib.h>

struct freelist {
	void *first;
};

/* The contents are undefined. @size is the same in every call on @list. */
static inline void *freelist_get(struct freelist *list, size_t size)
{
	void **object = list->first;

	if (!object)
		return malloc(size);
	ASAN_UNPOISON_MEMORY_REGION(object, size);
	list->first = *object;
	return object;
}

static inline void freelist_put(struct freelist *list, void *object, size_t size)
{
	*(void **)object = list->first;
	list->first = object;
	ASAN_POISON_MEMORY_REGION((void **)object + 1, size - sizeof(void *));
}

static inline void freelist_empty(struct freelist *list)
{
	while (list->first) {
		void **object = list->first;

		list->first = *object;
		free(object);
	}
}
