/* Calls to the file server of tests/locks/rig.h, whose export holds "file", "dir" and "link". */
#pragma once

#include "tests/fuzz/fuzz.h"
#include "tests/locks/rig.h"

enum known_file {
	KNOWN_ROOT,
	KNOWN_FILE,
	KNOWN_DIR,
	KNOWN_LINK,
	KNOWN_FILES
};

extern struct fs_handle known[KNOWN_FILES];

/* Starts the server if need be. With @afresh, also puts the export back as it began. */
void files_prepare(bool afresh);
/* The server must answer. The caller releases @call. */
void files_call(struct rig_call *call, const uint8_t *args, size_t len);
