/* rpcrdma, the operator's tool. */
#include "daemon/cli/command.h"

#include "daemon/cli/events.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const struct command *const commands[] = {
	&ping_command,	&info_command,	 &ls_command,	  &get_command, &put_command,
	&bench_command, &doctor_command, &status_command, NULL,
};

static void print_usage(FILE *out)
{
	fputs("Usage: rpcrdma COMMAND [OPTION]... [OPERAND]...\n\nCommands:\n", out);
	for (const struct command *const *command = commands; *command; command++)
		fprintf(out, "  %-8s%s\n", (*command)->name, (*command)->summary);
	fputs("\nA URL is rdma://HOST[:PORT][/PATH] or tcp://HOST[:PORT][/PATH].\n"
	      "'rpcrdma COMMAND --help' lists a command's options.\n\n"
	      "Examples:\n"
	      "  rpcrdma ping rdma://server\n"
	      "  rpcrdma ls rdma://server/srv/data\n"
	      "  rpcrdma doctor\n",
	      out);
}

static int dispatch(int argc, char **argv)
{
	if (argc < 2) {
		print_usage(stderr);
		return EXIT_USAGE;
	}
	if (!strcmp(argv[1], "--help") || !strcmp(argv[1], "-h") || !strcmp(argv[1], "help")) {
		print_usage(stdout);
		return EXIT_SUCCESS;
	}
	if (!strcmp(argv[1], "--version")) {
		puts("rpcrdma " RPCRDMA_VERSION);
		return EXIT_SUCCESS;
	}
	for (const struct command *const *command = commands; *command; command++)
		if (!strcmp(argv[1], (*command)->name))
			return command_run(*command, argc - 1, argv + 1);
	fail("unknown command '%s'; see 'rpcrdma --help'", argv[1]);
	return EXIT_USAGE;
}

int main(int argc, char **argv)
{
	int status = dispatch(argc, argv);

	events_stop();
	if (fflush(stdout) || ferror(stdout)) {
		fail("cannot write the output: %s", strerror(errno));
		return EXIT_FAILURE;
	}
	return status;
}
