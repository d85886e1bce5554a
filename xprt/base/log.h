/* Diagnostics from any thread. Nothing is written until a program installs a sink. */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <syslog.h>

/* @line has been through text_escape(). @priority is one of syslog's. */
typedef void log_sink(int priority, const char *line);

void log_set_sink(log_sink *sink);
void log_set_level(int priority);

extern atomic_int log_level;

static inline bool log_enabled(int priority)
{
	return priority <= atomic_load_explicit(&log_level, memory_order_relaxed);
}

/* Each place that logs may write LOG_BURST lines in LOG_PERIOD seconds; debug lines are exempt. */
#define LOG_BURST 20
#define LOG_PERIOD 10

struct log_site {
	_Atomic uint64_t period;
	atomic_uint lines;
};

void log_write(struct log_site *site, int priority, const char *format, ...)
	__attribute__((format(printf, 3, 4)));

#define log_at(priority, ...)                                                                      \
	do {                                                                                       \
		static struct log_site log_site;                                                   \
		if (log_enabled(priority))                                                         \
			log_write(&log_site, priority, __VA_ARGS__);                               \
	} while (0)

#define log_error(...) log_at(LOG_ERR, __VA_ARGS__)
#define log_warning(...) log_at(LOG_WARNING, __VA_ARGS__)
#define log_info(...) log_at(LOG_INFO, __VA_ARGS__)
#define log_debug(...) log_at(LOG_DEBUG, __VA_ARGS__)
