/* Intrusive circular lists. An entry that is on no list points to itself. */
#pragma once

#include "xprt/base/macros.h"

#include <stdbool.h>

struct list {
	struct list *next;
	struct list *prev;
};

static inline void list_init(struct list *list)
{
	list->next = list;
	list->prev = list;
}

static inline bool list_empty(const struct list *list)
{
	return list->next == list;
}

static inline void list_append(struct list *list, struct list *entry)
{
	entry->next = list;
	entry->prev = list->prev;
	list->prev->next = entry;
	list->prev = entry;
}

static inline void list_prepend(struct list *list, struct list *entry)
{
	list_append(list->next, entry);
}

/* Harmless for an entry that is on no list. */
static inline void list_remove(struct list *entry)
{
	entry->prev->next = entry->next;
	entry->next->prev = entry->prev;
	list_init(entry);
}

/* Moves all of @from to the end of @list. */
static inline void list_splice(struct list *list, struct list *from)
{
	if (list_empty(from))
		return;
	from->next->prev = list->prev;
	list->prev->next = from->next;
	from->prev->next = list;
	list->prev = from->prev;
	list_init(from);
}

static inline void *list_owner(const struct list *list, struct list *entry, size_t offset)
{
	return entry == list ? NULL : (char *)entry - offset;
}

static inline void *list_take_first(struct list *list, size_t offset)
{
	struct list *entry = list->next;

	if (entry == list)
		return NULL;
	list->next = entry->next;
	entry->next->prev = list;
	list_init(entry);
	return (char *)entry - offset;
}

/* These three give NULL at the end of the list. */
#define list_first(list, type, member)                                                             \
	((type *)list_owner(list, (list)->next, offsetof(type, member)))
#define list_next(list, item, member)                                                              \
	((__typeof__(item))list_owner(list, (item)->member.next,                                   \
				      offsetof(__typeof__(*(item)), member)))
#define list_pop(list, type, member) ((type *)list_take_first(list, offsetof(type, member)))

/* NOLINTBEGIN(bugprone-macro-parentheses): the arguments are declarations. */
#define list_for_each(item, list, type, member)                                                    \
	for (type *item = list_first(list, type, member); item;                                    \
	     item = list_next(list, item, member))

/* The body may remove @item, and no other entry. */
#define list_for_each_safe(item, list, type, member)                                               \
	for (type *item = list_first(list, type, member), *item##_next;                            \
	     item && (item##_next = list_next(list, item, member), true); item = item##_next)
/* NOLINTEND(bugprone-macro-parentheses) */
