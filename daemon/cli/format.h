/* Quantities for people to read. Use a result's .text within one expression. */
#pragma once

#include <stddef.h>
#include <stdint.h>

struct quantity {
	char text[24];
};

/* "1.50 MiB" */
struct quantity format_bytes(double bytes);
/* "12.3 us" */
struct quantity format_time(uint64_t time);

/* Prints a peer's text to stdout through text_escape(). */
void print_escaped(const void *text, size_t len);
