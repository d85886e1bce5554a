/*
 * Stands in for libFuzzer: PROGRAM CORPUS runs each input, and every prefix of it. PROGRAM CORPUS
 * FOLDER writes the inputs there instead, as files for libFuzzer to start from.
 *
 * A corpus has an input in each paragraph. A line is a comment after "#", a line of text after ">",
 * or else numbers in hexadecimal: two digits for a byte, and any other count for an XDR word.
 */
#include "tests/fuzz/fuzz.h"
#include "xprt/base/bytes.h"

#include <err.h>
#include <limits.h>

#define INPUT_MAX 8192

static size_t add_line(uint8_t *input, size_t size, char *line)
{
	CHECK(size + 2 * strlen(line) < INPUT_MAX);
	if (*line == '>')
		return (uint8_t *)stpcpy((char *)input + size, line + 1) - input;
	for (char *word; (word = strsep(&line, " \t\n")) && *word != '#';) {
		char *end;
		uint32_t value = strtoul(word, &end, 16);

		if (*end)
			errx(1, "not a number: %s", word);
		if (end - word == 2)
			input[size++] = value;
		else if (end > word)
			size = store_be32(input + size, value) - input;
	}
	return size;
}

static void write_input(const char *folder, unsigned int number, const uint8_t *input, size_t size)
{
	char path[PATH_MAX];

	snprintf(path, sizeof(path), "%s/seed-%u", folder, number);

	FILE *out = fopen(path, "w");

	if (!out || fwrite(input, 1, size, out) != size || fclose(out))
		err(1, "%s", path);
}

static void run_input(const uint8_t *input, size_t size)
{
	for (size_t len = 0; len <= size; len++) {
		uint8_t *copy = fuzz_copy(input, len);

		LLVMFuzzerTestOneInput(copy, len);
		free(copy);
	}
}

int main(int argc, char **argv)
{
	FILE *corpus = argc > 1 ? fopen(argv[1], "r") : NULL;
	static uint8_t input[INPUT_MAX];
	unsigned int count = 0;
	size_t size = 0;

	if (!corpus)
		errx(2, "usage: %s CORPUS [FOLDER]", argv[0]);
	while (!feof(corpus) && !ferror(corpus)) {
		char line[256];

		if (fgets(line, sizeof(line), corpus) && *line != '\n') {
			size = add_line(input, size, line);
		} else if (size) {
			if (argc > 2)
				write_input(argv[2], count, input, size);
			else
				run_input(input, size);
			count++;
			size = 0;
		}
	}
	fclose(corpus);
	printf("%u inputs\n", count);
	return !count;
}
