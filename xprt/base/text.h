#pragma once

#include <stddef.h>

#define TEXT_ESCAPED_SIZE(len) (4 * (len) + 1)

/*
 * Copy @text to @out, which holds TEXT_ESCAPED_SIZE(@len) bytes, as one line of valid UTF-8 that
 * a terminal will only print: control characters and malformed bytes become \xNN. Returns @out.
 */
char *text_escape(char *out, const void *text, size_t len);
