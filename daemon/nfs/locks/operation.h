/* What a client asks of a file's locks, from its arrival on our loop to its result. */
#pragma once

#include "daemon/nfs/locks/change.h"

struct operation {
	struct locks *locks;
	enum nlm4_procedure procedure; /* TEST, LOCK, CANCEL or UNLOCK */
	bool by_message;	       /* it came in the _MSG form */
	struct nlm4_lockargs args;     /* those that the procedure lacks are zero */
	union address client;
	union address server;
	bool privileged;
	/* Of the handle and its export's rules. It keeps nobody from letting go of a lock. */
	int access_error;
	struct opener opener;
	void (*done)(struct operation *operation);

	struct nlm4_testreply result;
	bool known; /* the caller may use the file, or has locks here */

	/* Private. */
	struct arrival arrival;
	struct turn turn;
	struct change change;
	struct host *host;
	struct holder *holder;
	struct range range;
	struct range *undo;
	unsigned int delays;
};

/* done() may be called from inside this. */
void operation_start(struct operation *operation);

/* Keeps done() back until as many calls of operation_resume(). */
void operation_delay(struct operation *operation);
void operation_resume(struct operation *operation);

/* Soon lets go of all that @holder has and waits for, unless it dates from the client's @state. */
void operation_release(struct holder *holder, int state);
