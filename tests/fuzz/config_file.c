/* A configuration file and its values: what loads must print as a file that loads the same. */
#include "config/config.h"
#include "tests/fuzz/fuzz.h"

/* Returns what it prints as, or NULL if it is refused. */
static char *load_and_print(const void *data, size_t size)
{
	struct config *config = config_create();
	FILE *in = fmemopen((void *)data, size, "r");
	struct problem problem = { "" };
	char *text = NULL;
	size_t len;

	CHECK(config && in);
	if (config_read(config, in, "input", &problem)) {
		FILE *out = open_memstream(&text, &len);

		CHECK(out);
		config_print(config, out);
		fclose(out);
	} else {
		CHECK(problem.text[0]);
	}
	fclose(in);
	config_free(config);
	return text;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	char *printed = load_and_print(data, size);

	if (printed) {
		char *reprinted = load_and_print(printed, strlen(printed));

		CHECK(reprinted && strcmp(printed, reprinted) == 0);
		free(reprinted);
	}
	free(printed);
	return 0;
}
