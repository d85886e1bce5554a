/* Client rules as text: the syntax of exports(5). */
#include "config/clients.h"

#include "config/values.h"

#include <arpa/inet.h>
#include <stddef.h>
#include <stdlib.h>
#include <string.h>

static const struct flag {
	const char *names[2]; /* for false and for true */
	size_t offset;
} flags[] = {
	{ { "ro", "rw" }, offsetof(struct client_rule, writable) },
	{ { "no_root_squash", "root_squash" }, offsetof(struct client_rule, root_squash) },
	{ { "no_all_squash", "all_squash" }, offsetof(struct client_rule, all_squash) },
	{ { "secure", "insecure" }, offsetof(struct client_rule, insecure) },
};

/* The options of exports(5) that set nothing here. */
static const struct {
	const char *name;
	const char *refusal; /* NULL for one that is harmless */
} others[] = {
	{ "sync", NULL },
	{ "wdelay", NULL },
	{ "no_wdelay", NULL },
	{ "no_subtree_check", NULL },
	{ "hide", NULL },
	{ "async", "what is acknowledged as stable is always on disk" },
	{ "subtree_check", "file handles are signed instead" },
	{ "crossmnt", "export each file system by itself" },
	{ "nohide", "export each file system by itself" },
	{ "fsid", "file handles need none" },
	{ "anonuid", "it needs a number, as in anonuid=65534" },
	{ "anongid", "it needs a number, as in anongid=65534" },
	{ "sec", "exports take only sec=sys" },
};

static bool parse_id(const char *name, const char *text, uint32_t *id, struct problem *problem)
{
	uint64_t value;

	/* To the kernel, the highest id means "leave as it is". */
	if (!value_number(text, 0, UINT32_MAX - 1, &value, problem))
		return problem_locate(problem, "%s", name);
	*id = (uint32_t)value;
	return true;
}

/* @given has two bits for each flag, for the values that this list has named so far. */
static bool parse_option(struct client_rule *rule, char *option, unsigned int *given,
			 struct problem *problem)
{
	struct guess guess = { .word = trim(strsep(&option, "=")) };
	const char *value = option ? trim(option) : NULL;

	if (value && same_word(guess.word, "anonuid"))
		return parse_id("anonuid", value, &rule->anon_uid, problem);
	if (value && same_word(guess.word, "anongid"))
		return parse_id("anongid", value, &rule->anon_gid, problem);
	if (value && same_word(guess.word, "sec") && same_word(value, "sys"))
		return true;
	for (unsigned int i = 0; i < 2 * ARRAY_SIZE(flags); i++) {
		const struct flag *flag = &flags[i / 2];

		guess_offer(&guess, flag->names[i % 2]);
		if (!same_word(guess.word, flag->names[i % 2]))
			continue;
		if (value)
			return problem_set(problem, "'%s' takes no value", guess.word);
		if (*given & 1U << (i ^ 1))
			return problem_set(problem, "'%s' contradicts '%s'", flag->names[0],
					   flag->names[1]);
		*given |= 1U << i;
		*((bool *)rule + flag->offset) = i % 2;
		return true;
	}
	for (size_t i = 0; i < ARRAY_SIZE(others); i++) {
		guess_offer(&guess, others[i].name);
		if (!same_word(guess.word, others[i].name))
			continue;
		if (others[i].refusal)
			return problem_set(problem, "cannot use '%s': %s", others[i].name,
					   others[i].refusal);
		return !value || problem_set(problem, "'%s' takes no value", guess.word);
	}
	return problem_unknown(problem, "client option", &guess);
}

static bool parse_options(struct client_rule *rule, char *list, struct problem *problem)
{
	unsigned int given = 0;

	while (list) {
		char *option = trim(strsep(&list, ","));

		if (*option && !parse_option(rule, option, &given, problem))
			return false;
	}
	return true;
}

static bool parse_prefix(struct client_rule *rule, const char *text, struct problem *problem)
{
	struct in_addr mask;
	uint64_t len;

	if (rule->family == AF_INET && inet_pton(AF_INET, text, &mask)) {
		uint32_t host_bits = ~ntohl(mask.s_addr);

		rule->prefix_len = (uint8_t)__builtin_popcount(mask.s_addr);
		return !(host_bits & (host_bits + 1)) ||
		       problem_set(problem, "the netmask %s has gaps", text);
	}
	if (!value_number(text, 0, rule->prefix_len, &len, problem))
		return problem_locate(problem, "the prefix length of %s", rule->text);
	rule->prefix_len = (uint8_t)len;
	return true;
}

/* Gives equal networks equal bytes. Peers never have IPv4-mapped addresses, so rules must not. */
static void normalise(struct client_rule *rule)
{
	static const uint8_t mapped[12] = { [10] = 0xff, [11] = 0xff };

	if (rule->prefix_len >= 8 * sizeof(mapped) &&
	    !memcmp(rule->network, mapped, sizeof(mapped))) {
		rule->family = AF_INET;
		rule->prefix_len -= 8 * sizeof(mapped);
		memmove(rule->network, rule->network + sizeof(mapped), sizeof(struct in_addr));
	}
	for (unsigned int bit = rule->prefix_len; bit < 8 * sizeof(rule->network); bit++)
		rule->network[bit / 8] &= ~(0x80U >> bit % 8);
}

static bool parse_addresses(struct client_rule *rule, char *text, struct problem *problem)
{
	if ((size_t)snprintf(rule->text, sizeof(rule->text), "%s", text) >= sizeof(rule->text))
		return problem_set(problem, "'%.200s' is too long for an address", text);
	rule->this_host = same_word(text, CLIENT_THIS_HOST);
	if (rule->this_host || !strcmp(text, "*"))
		return true;

	char *host = strsep(&text, "/");
	size_t len = strlen(host);

	if (len > 2 && host[0] == '[' && host[len - 1] == ']') {
		host[len - 1] = '\0';
		host++;
	}
	rule->family = strchr(host, ':') ? AF_INET6 : AF_INET;
	rule->prefix_len = rule->family == AF_INET ? 32 : 128;
	if (!inet_pton(rule->family, host, rule->network))
		return problem_set(problem,
				   "'%s' is not an address, a network such as 192.0.2.0/24, "
				   "%s or *; host names and netgroups are not looked up",
				   rule->text, CLIENT_THIS_HOST);
	if (text && !parse_prefix(rule, text, problem))
		return false;
	normalise(rule);
	return true;
}

static bool append(struct client_rules *rules, const struct client_rule *rule,
		   struct problem *problem)
{
	if (rules->count == CLIENT_MAX_RULES)
		return problem_set(problem, "more than %d client rules", CLIENT_MAX_RULES);
	for (unsigned int i = 0; i < rules->count; i++) {
		const struct client_rule *other = &rules->rules[i];

		if (!memcmp(other->network, rule->network, sizeof(rule->network)) &&
		    other->prefix_len == rule->prefix_len && other->family == rule->family &&
		    other->this_host == rule->this_host)
			return problem_set(problem, "%s has a rule already", rule->text);
	}

	struct client_rule *grown = reallocarray(rules->rules, rules->count + 1, sizeof(*rule));

	if (!grown)
		return problem_set(problem, "out of memory");
	rules->rules = grown;
	grown[rules->count++] = *rule;
	return true;
}

/* Cuts the next word from @text; blanks inside parentheses do not end it. */
static char *next_word(char **text)
{
	char *word = *text + strspn(*text, BLANKS);
	char *end = word + strcspn(word, BLANKS "(");

	if (*end == '(') {
		end = strchrnul(end, ')');
		end += strcspn(end, BLANKS);
	}
	*text = *end ? end + 1 : end;
	*end = '\0';
	return *word ? word : NULL;
}

static bool parse_rule(struct client_rule *rule, char *word, struct problem *problem)
{
	char *options = strchr(word, '(');

	/* exportfs gives such options to every host, which is rarely what was meant. */
	if (options == word)
		return problem_set(problem,
				   "'%.200s' has no address: remove the space before it, or write "
				   "*(...) for every host",
				   word);
	if (options) {
		char *end = strchr(options, ')');

		if (!end)
			return problem_set(problem, "'%.200s' lacks its ')'", word);
		if (end[1])
			return problem_set(problem, "'%.200s' needs a space after its ')'", word);
		*options++ = '\0';
		*end = '\0';
	}
	return parse_addresses(rule, word, problem) && parse_options(rule, options, problem);
}

bool client_rules_parse(struct client_rules *rules, const char *text, struct problem *problem)
{
	struct client_rule defaults = { .root_squash = true,
					.anon_uid = CLIENT_NOBODY,
					.anon_gid = CLIENT_NOBODY };
	char *copy = strdup(text);
	char *rest = copy;
	bool ok = true;
	bool dangling = false;

	if (!copy)
		return problem_set(problem, "out of memory");
	for (char *word; ok && (word = next_word(&rest));) {
		struct client_rule rule = defaults;

		dangling = *word == '-';
		if (dangling)
			ok = parse_options(&defaults, word + 1, problem);
		else
			ok = parse_rule(&rule, word, problem) && append(rules, &rule, problem);
	}
	free(copy);
	if (ok && dangling)
		return problem_set(problem,
				   "options after '-' need clients after them on the line");
	return ok;
}

void client_rule_print(const struct client_rule *rule, FILE *out)
{
	fprintf(out, "%s(", rule->text);
	for (size_t i = 0; i < ARRAY_SIZE(flags); i++)
		fprintf(out, "%s,", flags[i].names[*((const bool *)rule + flags[i].offset)]);
	fprintf(out, "anonuid=%u,anongid=%u)", rule->anon_uid, rule->anon_gid);
}

void client_rule_print_admission(const struct client_rule *rule, FILE *out)
{
	fprintf(out, "%s(%s)", rule->text, rule->insecure ? "insecure" : "secure");
}
