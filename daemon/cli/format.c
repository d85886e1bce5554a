#include "daemon/cli/format.h"

#include "xprt/base/macros.h"
#include "xprt/base/text.h"

#include <limits.h>
#include <stdio.h>

static struct quantity format(double value, double step, const char *const *units)
{
	struct quantity out;
	size_t unit = 0;

	for (; value >= step && units[unit + 1]; unit++)
		value /= step;

	int decimals = !unit || value >= 100 ? 0 : value >= 10 ? 1 : 2;

	snprintf(out.text, sizeof(out.text), "%.*f %s", decimals, value, units[unit]);
	return out;
}

struct quantity format_bytes(double bytes)
{
	return format(bytes, KIB, (const char *[]){ "B", "KiB", "MiB", "GiB", "TiB", "PiB", NULL });
}

struct quantity format_time(uint64_t time)
{
	return format((double)time, 1000, (const char *[]){ "ns", "us", "ms", "s", NULL });
}

void print_escaped(const void *text, size_t len)
{
	static char escaped[TEXT_ESCAPED_SIZE(PATH_MAX)];

	fputs(text_escape(escaped, text, MIN(len, PATH_MAX)), stdout);
	if (len > PATH_MAX)
		fputs("...", stdout);
}
