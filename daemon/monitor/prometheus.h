#pragma once

#include "daemon/monitor/survey.h"

#define PROMETHEUS_TYPE "text/plain; version=0.0.4; charset=utf-8"

/* Writes @survey in Prometheus's text format. */
void prometheus_print(const struct survey *survey, FILE *out);
