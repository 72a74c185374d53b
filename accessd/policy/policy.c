#include "accessd/policy/policy.h"

#include <errno.h>
#include <grp.h>
#include <ini.h>
#include <pwd.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "arch/model.h"

#define SEPARATORS " \t,"
#define MAX_LINES 100000

static const char built_in[] = "[group pmugate]\nallow = core uncore\n";

struct parser {
	struct policy *policy;
	const char *path;
	FILE *file;
	int line, section_line;
	bool reloading;
	struct rule *rule; /* of this section, once it has a key */
	struct rule discarded;
};

/* Keeps the first error. Returns false. */
PRINTF(3) static bool fail(struct parser *parser, int line, const char *format, ...)
{
	char cause[256];
	va_list args;

	va_start(args, format);
	vsnprintf(cause, sizeof(cause), format, args);
	va_end(args);
	if (!parser->policy->error[0])
		snprintf(parser->policy->error, sizeof(parser->policy->error), "%.200s:%d: %s",
			 parser->path, line, cause);
	return false;
}

/* inih would join an indented key to the one above, split a long line, and skip text after ']'. */
static char *next_line(char *line, int size, void *context)
{
	struct parser *parser = context;

	if (!fgets(line, size, parser->file))
		return NULL;
	if (++parser->line > MAX_LINES || (!strchr(line, '\n') && !feof(parser->file))) {
		fail(parser, parser->line, "the limit is %d lines of %d characters of plain text",
		     MAX_LINES, size - 3);
		return NULL;
	}
	char *start = line + strspn(line, " \t\ufeff"), *cr = strchrnul(line, '\r'), next;
	if (cr[strspn(cr, "\r\n")] ||
	    (sscanf(start, "[%*[^]]] %c", &next) == 1 && !strchr(";#", next)))
		fail(parser, parser->line,
		     "each key needs a line of its own, ending in LF or CRLF");
	if (*start == '[') {
		parser->rule = NULL;
		parser->section_line = parser->line;
	}
	return memmove(line, start, strlen(start) + 1);
}

static bool parse_number(const char *text, uint32_t least, uint32_t most, uint32_t *number)
{
	char *end;
	unsigned long long value = strtoull(text, &end, 10);

	*number = value;
	return text[0] >= '0' && text[0] <= '9' && !*end && value >= least && value <= most;
}

static bool find_user(struct policy *policy, const char *name)
{
	const struct passwd *user = getpwnam(name);

	snprintf(policy->user, sizeof(policy->user), "%s", name);
	if (!user && !parse_number(name, 0, UINT32_MAX - 1, &policy->uid))
		return false;
	policy->uid = user ? user->pw_uid : policy->uid;
	policy->gid = user ? user->pw_gid : policy->uid;
	return true;
}

static bool set_user(struct parser *parser, const char *word)
{
	if (!find_user(parser->policy, word))
		return fail(parser, parser->line,
			    "there is no user '%s'; create it, or name another", word);
	return parser->policy->uid != 0 ||
	       fail(parser, parser->line, "the daemon does not run as root; name another user");
}

static bool set_rdpmc(struct parser *parser, const char *word)
{
	parser->policy->rdpmc_on_demand = !strcasecmp(word, "on-demand");
	return parser->policy->rdpmc_on_demand || !strcasecmp(word, "never") ||
	       fail(parser, parser->line, "rdpmc is 'never' or 'on-demand', not '%s'", word);
}

static bool add_unit(struct parser *parser, const char *word)
{
	int id = pmg_unit_find(word);

	parser->policy->units |= id < 0 ? 0 : PMG_BIT(id);
	return id >= 0 || fail(parser, parser->line,
			       "no unit '%s'; 'pmugate-accessd --check' lists them", word);
}

static bool add_job_cgroup(struct parser *parser, const char *word)
{
	struct policy *policy = parser->policy;
	int length = strlen(word);

	if (word[0] != '/' || policy->n_job_cgroups == POLICY_MAX_PREFIXES)
		return fail(parser, parser->line,
			    "job-cgroups takes up to %d paths that start with '/'",
			    POLICY_MAX_PREFIXES);
	while (length && word[length - 1] == '/')
		length--;
	snprintf(policy->job_cgroups[policy->n_job_cgroups++], WIRE_JOB_SIZE, "%.*s", length, word);
	return true;
}

static bool add_grant(struct parser *parser, const char *word)
{
	for (unsigned i = 0; i < PMG_N_GRANTS; i++) {
		if (!strcasecmp(word, pmg_grant_names[i])) {
			parser->rule->grants |= PMG_BIT(i);
			return true;
		}
	}
	return fail(parser, parser->line,
		    "no grant '%s'; there are core, kernel, rdt, uncore, energy and any-cpu", word);
}

static bool set_priority(struct parser *parser, const char *word)
{
	bool background = !strcasecmp(word, "background");

	parser->rule->priority = background ? PRIORITY_BACKGROUND : PRIORITY_NORMAL;
	return background || !strcasecmp(word, "normal") ||
	       fail(parser, parser->line, "priority is 'normal' or 'background', not '%s'", word);
}

static const struct key {
	const char *name;
	bool (*take)(struct parser *parser, const char *word);
	bool of_rule; /* else of [daemon] */
	bool is_list;
	size_t number_at; /* in place of @take */
} keys[] = {
	{ "user", set_user },
	{ "rdpmc", set_rdpmc },
	{ "poll-ms", .number_at = offsetof(struct policy, poll_ms) },
	{ "max-connections", .number_at = offsetof(struct policy, max_connections) },
	{ "max-leases", .number_at = offsetof(struct policy, max_leases) },
	{ "max-rate", .number_at = offsetof(struct policy, max_rate) },
	{ "units", add_unit, .is_list = true },
	{ "job-cgroups", add_job_cgroup, .is_list = true },
	{ "allow", add_grant, .of_rule = true, .is_list = true },
	{ "priority", set_priority, .of_rule = true },
};

static bool resolve(struct rule *rule)
{
	const struct passwd *user = rule->kind == RULE_USER ? getpwnam(rule->name) : NULL;
	const struct group *group = rule->kind == RULE_GROUP ? getgrnam(rule->name) : NULL;

	rule->id = user ? user->pw_uid : group ? group->gr_gid : 0;
	return user || group || rule->kind == RULE_EVERYONE ||
	       parse_number(rule->name, 0, UINT32_MAX - 1, &rule->id);
}

static bool open_rule(struct parser *parser, const char *kind, const char *name)
{
	struct policy *policy = parser->policy;
	struct rule rule = { !strcasecmp(kind, "user") ? RULE_USER : RULE_GROUP };

	if (!strcasecmp(kind, "everyone") && !name[0])
		rule.kind = RULE_EVERYONE;
	else if (!name[0] || (rule.kind == RULE_GROUP && strcasecmp(kind, "group") != 0))
		return fail(parser, kind[0] ? parser->section_line : parser->line,
			    "expected [daemon], [everyone], [group NAME] or [user NAME]");
	if (policy->n_rules == POLICY_MAX_RULES)
		return fail(parser, parser->section_line, "more than %d sections; use groups",
			    POLICY_MAX_RULES);

	snprintf(rule.name, sizeof(rule.name), "%s", name);
	bool known = resolve(&rule);
	if (!known && parser->reloading)
		return fail(parser, parser->section_line, "there is no %s '%s'", kind, name);
	if (!known)
		log_line("%s:%d: there is no %s '%s', so that section is ignored", parser->path,
			 parser->section_line, kind, name);
	parser->rule = known ? &policy->rules[policy->n_rules++] : &parser->discarded;
	*parser->rule = rule;
	return true;
}

static bool take_words(struct parser *parser, const struct key *key, const char *value)
{
	char words[INI_MAX_LINE], *rest;
	unsigned n = 0;

	snprintf(words, sizeof(words), "%s", value);
	for (char *word = strtok_r(words, SEPARATORS, &rest); word && word[0] != '#';
	     word = strtok_r(NULL, SEPARATORS, &rest)) {
		if (n++ && !key->is_list)
			return fail(parser, parser->line, "%s takes one value", key->name);
		if (key->take && !key->take(parser, word))
			return false;
		if (!key->take &&
		    !parse_number(word, 1, INT32_MAX,
				  (uint32_t *)((char *)parser->policy + key->number_at)))
			return fail(parser, parser->line, "'%s' is not a whole number above 0",
				    word);
	}
	return n || key->take == add_grant ||
	       fail(parser, parser->line, "%s needs a value", key->name);
}

static int on_key(void *context, const char *section, const char *name, const char *value)
{
	struct parser *parser = context;
	char kind[16] = "", whom[WIRE_NAME_SIZE] = "";

	sscanf(section, " %15s %63[^\n]", kind, whom);
	for (size_t n = strlen(whom); n && strchr(" \t", whom[n - 1]); n--)
		whom[n - 1] = '\0';
	if (strlen(section) > 48) /* inih cuts it, and the rest could be another's name */
		return fail(parser, parser->section_line, "the name is too long; give its number");

	bool of_rule = strcasecmp(kind, "daemon") != 0 || whom[0];
	if (of_rule && !parser->rule && !open_rule(parser, kind, whom))
		return false;
	for (const struct key *key = keys; key < keys + PMG_COUNT(keys); key++)
		if (key->of_rule == of_rule && !strcasecmp(name, key->name))
			return take_words(parser, key, value);
	return fail(parser, parser->line, "[%s] has no key '%s'", section, name);
}

void policy_read(struct policy *policy, const char *path, bool reloading)
{
	struct parser parser = { policy, path ? path : POLICY_DEFAULT_PATH,
				 .reloading = reloading };

	memset(policy, 0, sizeof(*policy));
	policy->poll_ms = 10000;
	policy->max_connections = 4096;
	policy->max_leases = 2048;
	policy->max_rate = 100000;

	parser.file = fopen(parser.path, "re");
	if (!parser.file && !path && errno == ENOENT) {
		parser.path = "the built-in configuration";
		parser.file = fmemopen((void *)built_in, sizeof(built_in) - 1, "r");
	}
	int bad_line = parser.file ? ini_parse_stream(next_line, &parser, on_key, &parser) : 0;
	if (!parser.file || ferror(parser.file))
		snprintf(policy->error, sizeof(policy->error), "cannot read %.200s: %m%s",
			 parser.path,
			 reloading ? "; the daemon's own user must be able to read it" : "");
	else if (bad_line)
		fail(&parser, bad_line, "expected 'key = value' or '[section]'");
	if (parser.file)
		fclose(parser.file);

	if (!policy->units)
		policy->units = UINT32_MAX;
	if (!policy->user[0] && !find_user(policy, "pmugate") && !find_user(policy, "nobody"))
		find_user(policy, "65534");
}
