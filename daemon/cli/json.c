#include "daemon/cli/json.h"

#include "xprt/base/text.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

#define UTF8_MAX 4

static unsigned int depth;
static bool comma_due;
static bool begun;

/* Writes the character at @p, which is past ASCII, and returns its length. */
static size_t put_multibyte(const uint8_t *p, size_t left)
{
	char escaped[TEXT_ESCAPED_SIZE(UTF8_MAX)];
	size_t len = 1;

	while (len < left && len < UTF8_MAX && (p[len] & 0xc0) == 0x80)
		len++;
	for (const char *c = text_escape(escaped, p, len); *c; c++) {
		if (*c == '\\')
			putchar('\\');
		putchar(*c);
	}
	return len;
}

static void put_string(const uint8_t *p, size_t len)
{
	putchar('"');
	for (size_t i = 0; i < len;) {
		if (p[i] >= 0x80)
			i += put_multibyte(p + i, len - i);
		else if (p[i] < ' ' || p[i] == 0x7f)
			printf("\\u%04x", p[i++]);
		else if (p[i] == '"' || p[i] == '\\')
			printf("\\%c", p[i++]);
		else
			putchar(p[i++]);
	}
	putchar('"');
}

static void begin_value(const char *key)
{
	if (comma_due)
		putchar(',');
	if (key) {
		put_string((const uint8_t *)key, strlen(key));
		putchar(':');
	}
	comma_due = begun = true;
}

static void begin(const char *key, char bracket)
{
	begin_value(key);
	putchar(bracket);
	comma_due = false;
	depth++;
}

static void end(char bracket)
{
	putchar(bracket);
	comma_due = --depth > 0;
	if (!depth) {
		putchar('\n');
		fflush(stdout);
	}
}

void json_begin_object(const char *key)
{
	begin(key, '{');
}

void json_end_object(void)
{
	end('}');
}

void json_begin_array(const char *key)
{
	begin(key, '[');
}

void json_end_array(void)
{
	end(']');
}

void json_bytes(const char *key, const void *bytes, size_t len)
{
	begin_value(key);
	put_string(bytes, len);
}

static void put_literal(const char *key, const char *literal)
{
	begin_value(key);
	fputs(literal, stdout);
}

void json_string(const char *key, const char *text)
{
	if (text)
		json_bytes(key, text, strlen(text));
	else
		put_literal(key, "null");
}

void json_uint(const char *key, uint64_t value)
{
	begin_value(key);
	printf("%" PRIu64, value);
}

void json_double(const char *key, double value)
{
	begin_value(key);
	if (isfinite(value))
		printf("%.3f", value);
	else
		fputs("null", stdout);
}

void json_bool(const char *key, bool value)
{
	put_literal(key, value ? "true" : "false");
}

bool json_begun(void)
{
	return begun;
}
