/* The configuration file and the flags. */
#include "config/config.h"
#include "tests/suite.h"

#include <ctype.h>
#include <stdlib.h>

static const char clean[] = "[rpcrdmad]\n"
			    "threads = 3\n"
			    "inline-size = 4K\n"
			    "crc = yes\n"
			    "tcp = [2001:db8::1]:7\n"
			    "[export /1]\n"
			    "clients = 192.0.2.0/24(rw,anonuid=5) 2001:0::/32\n"
			    "[route 2]\n"
			    "upstream = 3\n"
			    "programs = nfs:4 400123\n";

static struct config *config;
static struct problem problem;

static void begin(void)
{
	config_free(config);
	config = config_create();
	REQUIRE(config);
}

static bool read_bytes(const char *text, size_t len)
{
	FILE *in = fmemopen((char *)text, len, "r");

	REQUIRE(in);
	begin();

	bool ok = config_read(config, in, "f", &problem);

	fclose(in);
	return ok;
}

static bool read_text(const char *text)
{
	return read_bytes(text, strlen(text));
}

/* Splits @text at spaces. */
static bool read_flags(const char *text)
{
	char copy[256];
	char *argv[32] = { "rpcrdmad" };
	int argc = 1;
	struct command_line line;

	snprintf(copy, sizeof(copy), "%s", text);
	for (char *rest = copy; rest;)
		argv[argc++] = strsep(&rest, " ");
	begin();

	bool ok = command_line_parse(&line, argc, argv, &problem) &&
		  config_load(config, &line, &problem);

	command_line_free(&line);
	return ok;
}

/* The caller frees it. */
static char *printed(void)
{
	char *text = NULL;
	size_t len;
	FILE *out = open_memstream(&text, &len);

	REQUIRE(out);
	config_print(config, out);
	fclose(out);
	REQUIRE(text);
	return text;
}

static bool prints_as(const char *wanted)
{
	char *text = printed();
	bool same = !strcmp(text, wanted);

	free(text);
	return same;
}

static void expect_faults(bool (*read)(const char *text), const char *const (*faults)[2],
			  size_t count)
{
	for (size_t i = 0; i < count; i++) {
		bool named = !read(faults[i][0]) && strstr(problem.text, faults[i][1]);

		if (!named)
			printf("%s: %s\n", faults[i][0], problem.text);
		CU_ASSERT(named);
	}
}

static void a_file_gives_its_values(void)
{
	REQUIRE(read_text(clean) && config->export_count == 1 && config->route_count == 1);
	CU_ASSERT(config->settings.threads == 3 && config->settings.inline_size == 4096);
	CU_ASSERT(config->settings.crc && config->settings.tcp.v6.sin6_port == htons(7));
	CU_ASSERT(config->settings.rdma.v6.sin6_port == htons(20049));
	CU_ASSERT(config->settings.max_connections > 10000);
	CU_ASSERT_STRING_EQUAL(config->exports->path, "/1");
	CU_ASSERT(config->exports->clients.count == 2 && config->exports->clients.rules->writable);

	const struct route_config *route = config->routes;

	CU_ASSERT(route->program_count == 2 && route->programs[0].number == 100003);
	CU_ASSERT(route->programs[0].version == 4 &&
		  route->programs[1].version == ROUTE_ANY_VERSION);
	CU_ASSERT(route->clients.count == 1 && route->clients.rules->this_host);
}

static void paths_arrive_whole(void)
{
	static const char *const forms[][2] = {
		{ "[export //srv/./a//]", "/srv/a" },
		{ "[ Export \"/a b #c ;d\" ] # e", "/a b #c ;d" },
		{ "[export '/a] #b'] ; c]", "/a] #b" },
		{ "[export /a[1]]", "/a[1]" },
		{ "[export /.a/..b/...]", "/.a/..b/..." },
		{ "[export /]", "/" },
	};
	char path[CONFIG_MAX_EXPORT_PATH + 2] = "/";
	char text[2 * sizeof(path)];

	for (size_t i = 0; i < ARRAY_SIZE(forms); i++) {
		REQUIRE(read_text(forms[i][0]));
		CU_ASSERT_STRING_EQUAL(config->exports->path, forms[i][1]);
	}
	memset(path + 1, 'x', CONFIG_MAX_EXPORT_PATH - 1);
	snprintf(text, sizeof(text), "[export %s]", path);
	CU_ASSERT(read_text(text) && !strcmp(config->exports->path, path));
	snprintf(text, sizeof(text), "[export %sx]", path);
	CU_ASSERT(!read_text(text) && strstr(problem.text, "more than 1024 bytes"));
}

static void a_line_is_whole_or_refused(void)
{
	static char text[CONFIG_MAX_LINE + 64];
	const int room = CONFIG_MAX_LINE - (int)strlen("threads =");

	snprintf(text, sizeof(text), "[rpcrdmad]\nthreads =%*d\n", room, 12);
	CU_ASSERT(read_text(text) && config->settings.threads == 12);
	snprintf(text, sizeof(text), "[rpcrdmad]\nthreads =%*d\n", room + 1, 12);
	CU_ASSERT(!read_text(text) && strstr(problem.text, "f:2: the line is longer than 65536"));
}

static void faults_in_a_file_have_a_line_and_a_cause(void)
{
	static const char *const faults[][2] = {
		{ "[rpcrdmad]\n\ntreads = 1",
		  "f:3: unknown key 'treads'; did you mean 'threads'?" },
		{ "[rpcrdmad]\r\nthreads = 1x\r\n", "f:2: threads: '1x' is not a whole number" },
		{ "[rpcrdmad]\nthreads =", "f:2: threads: needs a value" },
		{ "[rpcrdmad]\nthreads\n", "f:2: expected 'key = value'" },
		{ "[rpcrdmad]\nthreads", "f:2: expected 'key = value'" },
		{ "[rpcrdmad]\ncrc=1\n[rpcrdmad]\ncrc=0", "f:4: crc is set already, on line 2" },
		{ "[rpcrdmad]\ninline-size = 1500", "f:2: inline-size: '1500' is not a multiple" },
		{ "[rpcrdmad]\nprovider = rxe", "not one of auto, verbs, iwarp" },
		{ "[rpcrdmad]\nclients = *", "f:2: 'clients' belongs under [export]" },
		{ "[rpcrdmad]\nstate-dir = \"/a #b\"", "f:2: state-dir: the closing quote" },
		{ "[rpcrdmad]\nstate-dir = var", "f:2: state-dir: a path in a file must start" },
		{ "threads = 1", "f:1: 'threads' needs a header" },
		{ "[exports /a]", "f:1: unknown section 'exports'; did you mean 'export'?" },
		{ "[export /a", "f:1: expected a header" },
		{ "[export /a] clients = *", "f:1: expected a header" },
		{ "[export a]", "f:1: an export's path must start with '/'" },
		{ "[export /a/../b]", "f:1: an export's path may not hold '..'" },
		{ "[export /a]\n[export /a/]", "f:2: /a is exported already" },
		{ "[export /a]\nclients = *\n  2001:db8::1", "f:3: expected 'key = value'" },
		{ "[export /a]\nclients = *\n  fe80::1", "f:3: expected 'key = value'" },
		{ "[export /a]\nclients = * \\\n# ::1 \\\n ::2", "f:2: a comment in a continued" },
		{ "[export /a]\nclients = * \\\n ::1\nx = 1", "f:4: unknown key" },
		{ "[export /a]\nclients = ::2\n\\\n*(rw)", "f:3: expected 'key = value'" },
		{ "[rpcrdmad]\ntcp =\xc2\xa0off", "f:2: the line has a no-break space" },
		{ "[route]", "f:1: a route needs a name" },
		{ "\n[route a]\n\n[route b]", "f:2: route 'a' needs an upstream" },
		{ "[route a]\nupstream=1\n[route b]\nupstream=2",
		  "f:3: routes 'a' and 'b' forward" },
		{ "[route a]\nprograms = 100000", "f:2: programs: rpcbind's own" },
		{ "[route a]\nclients = *(ro)", "f:2: clients: a route passes calls on unchanged" },
	};

	expect_faults(read_text, faults, ARRAY_SIZE(faults));
	CU_ASSERT(!read_bytes("\xff\xfe[\0r\0", 6) && strstr(problem.text, "UTF-16"));
}

static const char *pick(const char *a, const char *b, const char *c)
{
	return (const char *[]){ a, b, c }[suite_random() % 3];
}

/* The clean file, as somebody might have typed and saved it. */
static void respell(char *out)
{
	const char *newline = pick("\n", "\r\n", "\r");

	out = stpcpy(out, pick("", "\xef\xbb\xbf", "\n"));
	for (const char *at = clean; *at; at++) {
		if (*at == '\n') {
			out += sprintf(out, "%s%s%s", pick("", " \t", " # note"), newline,
				       pick("", "\t", "; c:\\\n  "));
		} else if (*at == ' ' && at[1] != '=' && at[-1] != '=') {
			out += sprintf(out, "%s", pick(" ", "\t ", " \\\n\t"));
		} else if (*at == ' ') {
			out = stpcpy(out, pick("", " ", "\t"));
		} else {
			*out++ = (char)(suite_random() % 2 ? *at : toupper(*at == '-' ? '_' : *at));
		}
	}
	*out = '\0';
}

static void spelling_does_not_matter(void)
{
	char text[16 * sizeof(clean)];

	REQUIRE(read_text(clean));

	char *wanted = printed();

	for (int round = 0; round < 2000; round++) {
		respell(text);
		CU_ASSERT(read_text(text) && prints_as(wanted));
	}
	free(wanted);
}

static void a_damaged_file_is_refused_or_prints_as_itself(void)
{
	static const char marks[] = " \n\r\\\"'#;=:[]()/,-*0x\xff";
	unsigned int accepted = 0;

	for (int round = 0; round < 20000; round++) {
		char text[sizeof(clean)];

		memcpy(text, clean, sizeof(text));
		for (uint64_t count = 1 + suite_random() % 3; count--;)
			text[suite_random() % strlen(clean)] =
				marks[suite_random() % sizeof(marks)];
		if (!read_bytes(text, strlen(clean))) {
			CU_ASSERT(!strncmp(problem.text, "f:", 2) && isdigit(problem.text[2]));
			continue;
		}

		char *once = printed();

		CU_ASSERT(read_text(once) && prints_as(once));
		free(once);
		accepted++;
	}
	CU_ASSERT(accepted > 200);
}

static void flags_equal_a_file(void)
{
	REQUIRE(read_text("[rpcrdmad]\ncrc = yes\nrpcbind = no\ncredits = 7\n"
			  "[export /a]\nclients = -rw,insecure,no_root_squash ::1 192.0.2.0/24\n"
			  "[route forward]\nupstream = u\nproxy-protocol = yes\n"
			  "clients = -insecure ::1 192.0.2.0/24"));

	char *wanted = printed();

	CU_ASSERT(
		read_flags("--allow ::1 /a --crc --rpcbind=no --credits 7 --rw --insecure "
			   "--no-root-squash --forward u --proxy-protocol --allow=192.0.2.0/24") &&
		prints_as(wanted));
	free(wanted);
}

static void a_bare_directory_is_read_only_and_for_this_host(void)
{
	REQUIRE(read_flags("/a") && config->exports->clients.count == 1);

	const struct client_rule *rule = config->exports->clients.rules;

	CU_ASSERT(rule->this_host && !rule->writable && rule->root_squash && !rule->insecure);
}

static void faults_in_flags_have_a_cause(void)
{
	static const char *const faults[][2] = {
		{ "--treads 2 /a", "did you mean --threads?" },
		{ "-x", "unknown option -x" },
		{ "/a --threads", "--threads needs a value" },
		{ "--rw=no /a", "--rw takes no value" },
		{ "--credits 0 /a", "--credits: '0' is not a whole number from 1 to 1024" },
		{ "--allow= /a", "--allow needs a value" },
		{ "--allow 192.0.2 /a", "--allow: '192.0.2' is not an address" },
		{ "--rw", "--rw needs a DIR" },
		{ "--forward a --forward b", "only once" },
		{ "--proxy-protocol", "--forward: route 'forward' needs an upstream" },
		{ "--tcp off --rdma off /a", "--rdma: rdma and tcp are both off" },
		{ "--bulk-memory 8M --threads 2 /a", "--threads: bulk-memory must be at least" },
		{ "--rpcbind=no --rpcbind-rdma /a", "rpcbind is off" },
	};

	expect_faults(read_flags, faults, ARRAY_SIZE(faults));
}

static char changed[256];

static void note_change(const char *name)
{
	size_t len = strlen(changed);

	snprintf(changed + len, sizeof(changed) - len, "%s ", name);
}

static void settings_that_need_a_restart_are_named(void)
{
	struct config *running = config_create();

	REQUIRE(running && read_flags("--log-level debug --tcp 7 --credits 128 --state-dir /s /a"));
	config_needs_restart(running, config, note_change);
	CU_ASSERT_STRING_EQUAL(changed, "tcp state-dir ");
	config_free(running);
}

CU_TestInfo cases[] = {
	CASE(a_file_gives_its_values),
	CASE(paths_arrive_whole),
	CASE(a_line_is_whole_or_refused),
	CASE(faults_in_a_file_have_a_line_and_a_cause),
	CASE(spelling_does_not_matter),
	CASE(a_damaged_file_is_refused_or_prints_as_itself),
	CASE(flags_equal_a_file),
	CASE(a_bare_directory_is_read_only_and_for_this_host),
	CASE(faults_in_flags_have_a_cause),
	CASE(settings_that_need_a_restart_are_named),
	CU_TEST_INFO_NULL,
};
