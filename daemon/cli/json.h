/*
 * Writes JSON to stdout, one document to a line. @key is NULL for a document and for the elements
 * of an array.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

void json_begin_object(const char *key);
void json_end_object(void);
void json_begin_array(const char *key);
void json_end_array(void);

/* Any bytes. Past ASCII, those that text_escape() would not print become the text \xNN. */
void json_bytes(const char *key, const void *bytes, size_t len);
/* NULL becomes null. */
void json_string(const char *key, const char *text);
void json_uint(const char *key, uint64_t value);
/* What is not finite becomes null. */
void json_double(const char *key, double value);
void json_bool(const char *key, bool value);

/* Whether anything has been written. */
bool json_begun(void);
