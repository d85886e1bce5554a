/* Random calls, and replies that go with them, made from the placement rules' own shapes. */
#pragma once

#include "rpc/placement/rules.h"
#include "tests/gateway/messages.h"

/* Appends arguments to @call, and results that stay within what those ask for to @reply. */
void invent_operation(const struct operation *operation, struct draft *call, struct draft *reply);
