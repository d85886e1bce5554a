/*
 * What the control socket sends to each client before it hangs up: one record to a line, and last
 * the line "end". A record is its kind, then fields, each after a tab: NAME=TEXT, NAME#NUMBER or
 * NAME?0 and NAME?1. Text has been through text_escape(), so it holds no tab or newline.
 */
#pragma once

#include "daemon/monitor/survey.h"

#include <event2/buffer.h>

struct report {
	struct evbuffer *text;
	bool failed; /* for lack of memory */
};

/* For survey_start(): @arg is the report. */
void report_connection(const struct xprt *xprt, void *arg);
/* Adds all the rest. */
void report_finish(struct report *report, const struct survey *survey);
