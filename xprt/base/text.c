#include "xprt/base/text.h"

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>

static bool printable(uint32_t code)
{
	bool control = code < 0x20 || (code >= 0x7f && code < 0xa0);
	bool surrogate = code >= 0xd800 && code <= 0xdfff;
	bool breaks_or_reorders =
		(code >= 0x2028 && code <= 0x202e) || (code >= 0x2066 && code <= 0x2069);

	return code <= 0x10ffff && !control && !surrogate && !breaks_or_reorders;
}

/* The length of the printable character at @p, or 0. mbrtowc() would depend on the locale. */
static size_t printable_length(const uint8_t *p, size_t left)
{
	static const uint32_t smallest[] = { [2] = 0x80, [3] = 0x800, [4] = 0x10000 };

	if (*p < 0x80)
		return printable(*p);

	size_t len = *p >= 0xf0 ? 4 : *p >= 0xe0 ? 3 : 2;
	uint32_t code = *p & (0x7fU >> len);

	if (*p < 0xc0 || *p > 0xf7 || len > left)
		return 0;
	for (size_t i = 1; i < len; i++) {
		if ((p[i] & 0xc0) != 0x80)
			return 0;
		code = code << 6 | (p[i] & 0x3f);
	}
	return code >= smallest[len] && printable(code) ? len : 0;
}

char *text_escape(char *out, const void *text, size_t len)
{
	const uint8_t *p = text;
	char *end = out;

	for (size_t i = 0; i < len;) {
		size_t plain = printable_length(p + i, len - i);

		if (plain)
			end = mempcpy(end, p + i, plain);
		else
			end += sprintf(end, "\\x%02x", p[i]);
		i += plain ? plain : 1;
	}
	*end = '\0';
	return out;
}
