#include "xprt/base/log.h"

#include "xprt/base/clock.h"
#include "xprt/base/text.h"

#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#define LINE_BYTES (PATH_MAX + 1024)

atomic_int log_level = -1;
static log_sink *_Atomic current_sink;

void log_set_sink(log_sink *sink)
{
	current_sink = sink;
	if (log_level < 0)
		log_level = LOG_INFO;
}

void log_set_level(int priority)
{
	log_level = priority;
}

/* How many lines @site has written in this period, counting the one in hand. */
static unsigned int count_line(struct log_site *site)
{
	uint64_t period = clock_now() / (LOG_PERIOD * SECOND);

	if (atomic_exchange(&site->period, period) != period)
		site->lines = 0;
	return ++site->lines;
}

void log_write(struct log_site *site, int priority, const char *format, ...)
{
	unsigned int lines = priority == LOG_DEBUG ? 0 : count_line(site);
	log_sink *sink = current_sink;
	char line[LINE_BYTES];
	char escaped[TEXT_ESCAPED_SIZE(LINE_BYTES)];
	va_list args;

	if (!sink || lines > LOG_BURST)
		return;
	va_start(args, format);
	vsnprintf(line, sizeof(line), format, args);
	va_end(args);

	size_t len = strlen(line);

	if (lines == LOG_BURST)
		snprintf(line + len, sizeof(line) - len,
			 " (more like this are left out for up to %d s)", LOG_PERIOD);
	sink(priority, text_escape(escaped, line, strlen(line)));
}
