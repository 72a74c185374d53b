#include "accessd/policy/policy.h"

#include <grp.h>
#include <ini.h>
#include <pwd.h>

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
	struct refusal why; /* once that is set, @line is the one to blame, and no more are read */
	struct rule *rule;  /* of this section, once it has a key */
};

#define fail(parser, ...) refuse(&(parser)->why, WIRE_E_REQUEST, __VA_ARGS__)

/* Whether something but a comment follows a heading's ']', or something follows a CR. */
static bool has_stray_text(const char *line)
{
	const char *cr = strchrnul(line, '\r');
	char next;

	if (cr[strspn(cr, "\r\n")])
		return true;
	return sscanf(line, "[%*[^]]] %c", &next) == 1 && !strchr(";#", next);
}

/* inih would join an indented key to the one above, split a long line, and skip text after ']'. */
static char *next_line(char *line, int size, void *context)
{
	struct parser *parser = context;

	if (parser->why.code || !fgets(line, size, parser->file))
		return NULL;
	parser->line++;

	const char *start = line + strspn(line, " \t\ufeff");
	bool is_whole = strchr(line, '\n') || feof(parser->file);
	if (parser->line > MAX_LINES || !is_whole)
		fail(parser, "the limit is %d lines of %d characters of plain text", MAX_LINES,
		     size - 3);
	else if (has_stray_text(start))
		fail(parser, "each key needs a line of its own, ending in LF or CRLF");
	if (parser->why.code)
		return NULL;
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

/* A number stands for that uid, and for the gid of the same number. */
static bool find_user(struct policy *policy, const char *name)
{
	const struct passwd *user = getpwnam(name);

	snprintf(policy->user, sizeof(policy->user), "%s", name);
	if (user) {
		policy->uid = user->pw_uid;
		policy->gid = user->pw_gid;
		return true;
	}
	bool is_number = parse_number(name, 0, UINT32_MAX - 1, &policy->uid);
	policy->gid = policy->uid;
	return is_number;
}

static void set_user(struct parser *parser, const char *word)
{
	if (!find_user(parser->policy, word))
		fail(parser, "there is no user '%s'; create it, or name another", word);
	else if (parser->policy->uid == 0)
		fail(parser, "the daemon does not run as root; name another user");
}

static void set_rdpmc(struct parser *parser, const char *word)
{
	parser->policy->rdpmc_on_demand = !strcasecmp(word, "on-demand");
	if (!parser->policy->rdpmc_on_demand && strcasecmp(word, "never") != 0)
		fail(parser, "rdpmc is 'never' or 'on-demand', not '%s'", word);
}

static void add_unit(struct parser *parser, const char *word)
{
	if (pmg_unit_find(word) < 0)
		fail(parser, "no unit '%s'; 'pmugate-accessd --check' lists them", word);
	else
		parser->policy->units |= PMG_BIT(pmg_unit_find(word));
}

static void add_job_cgroup(struct parser *parser, const char *word)
{
	struct policy *policy = parser->policy;
	int length = strlen(word);

	while (length && word[length - 1] == '/')
		length--;
	if (word[0] != '/' || policy->n_job_cgroups == POLICY_MAX_PREFIXES)
		fail(parser, "job-cgroups takes up to %d paths that start with '/'",
		     POLICY_MAX_PREFIXES);
	else
		snprintf(policy->job_cgroups[policy->n_job_cgroups++], WIRE_JOB_SIZE, "%.*s",
			 length, word);
}

static void add_grant(struct parser *parser, const char *word)
{
	char known[PMG_GRANTS_TEXT_SIZE];

	parser->rule->grants |= pmg_grant_find(word);
	if (!pmg_grant_find(word))
		fail(parser, "no grant '%s'; there are: %s", word,
		     pmg_grants_text(PMG_ALL_GRANTS, known));
}

static void set_priority(struct parser *parser, const char *word)
{
	bool background = !strcasecmp(word, "background");

	parser->rule->priority = background ? PRIORITY_BACKGROUND : PRIORITY_NORMAL;
	if (!background && strcasecmp(word, "normal") != 0)
		fail(parser, "priority is 'normal' or 'background', not '%s'", word);
}

static const struct key {
	const char *name;
	void (*take)(struct parser *parser, const char *word);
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
	{ NULL },
};

static bool resolve(struct rule *rule)
{
	if (rule->kind == RULE_EVERYONE)
		return true;

	const struct passwd *user = rule->kind == RULE_USER ? getpwnam(rule->name) : NULL;
	const struct group *group = rule->kind == RULE_GROUP ? getgrnam(rule->name) : NULL;
	if (user)
		rule->id = user->pw_uid;
	else if (group)
		rule->id = group->gr_gid;
	else
		return parse_number(rule->name, 0, UINT32_MAX - 1, &rule->id);
	return true;
}

static bool parse_rule_kind(const char *word, const char *name, enum rule_kind *kind)
{
	if (!name[0] && !strcasecmp(word, "everyone"))
		*kind = RULE_EVERYONE;
	else if (name[0] && !strcasecmp(word, "group"))
		*kind = RULE_GROUP;
	else if (name[0] && !strcasecmp(word, "user"))
		*kind = RULE_USER;
	else
		return false;
	return true;
}

/* A rule for an unknown name is read like any other, but is not counted. */
static enum wire_result open_rule(struct parser *parser, const char *kind, const char *name)
{
	struct policy *policy = parser->policy;
	enum rule_kind rule_kind;

	if (!parse_rule_kind(kind, name, &rule_kind))
		return fail(parser, "expected [daemon], [everyone], [group NAME] or [user NAME]");
	if (policy->n_rules == POLICY_MAX_RULES)
		return fail(parser, "more than %d sections; use groups", POLICY_MAX_RULES);

	struct rule *rule = &policy->rules[policy->n_rules];
	*rule = (struct rule){ rule_kind };
	parser->rule = rule;
	snprintf(rule->name, sizeof(rule->name), "%s", name);
	if (resolve(rule))
		policy->n_rules++;
	else if (parser->reloading)
		return fail(parser, "there is no %s '%s'", kind, name);
	else
		log_line("%s:%d: there is no %s '%s', so that section is ignored", parser->path,
			 parser->section_line, kind, name);
	return WIRE_OK;
}

static void take_words(struct parser *parser, const struct key *key, const char *value)
{
	uint32_t *number = (uint32_t *)((char *)parser->policy + key->number_at);
	char words[INI_MAX_LINE], *rest;
	unsigned n = 0;

	snprintf(words, sizeof(words), "%s", value);
	for (char *word = strtok_r(words, SEPARATORS, &rest); word && word[0] != '#';
	     word = strtok_r(NULL, SEPARATORS, &rest)) {
		if (parser->why.code)
			return;
		n++;
		if (n > 1 && !key->is_list)
			fail(parser, "%s takes one value", key->name);
		else if (key->take)
			key->take(parser, word);
		else if (!parse_number(word, 1, INT32_MAX, number))
			fail(parser, "'%s' is not a whole number above 0", word);
	}
	if (!n && key->take != add_grant)
		fail(parser, "%s needs a value", key->name);
}

/* This callback always says yes, so inih's own errors are those of syntax alone. */
static int on_key(void *context, const char *section, const char *name, const char *value)
{
	struct parser *parser = context;
	const struct key *key = keys;
	char kind[16] = "", whom[WIRE_NAME_SIZE] = "";

	sscanf(section, " %15s %63[^\n]", kind, whom);
	for (size_t n = strlen(whom); n && strchr(" \t", whom[n - 1]); n--)
		whom[n - 1] = '\0';
	bool of_rule = strcasecmp(kind, "daemon") != 0 || whom[0];
	if (strlen(section) > 48) /* inih cuts it, and the rest could be another's name */
		fail(parser, "the name is too long; give its number");
	else if (of_rule && !parser->rule)
		open_rule(parser, kind, whom);

	while (key->name && (key->of_rule != of_rule || strcasecmp(name, key->name) != 0))
		key++;
	if (parser->why.code) /* the section's heading is to blame, and not this key */
		parser->line = parser->section_line ?: parser->line;
	else if (key->name)
		take_words(parser, key, value);
	else
		fail(parser, "[%s] has no key '%s'", section, name);
	return true;
}

void policy_read(struct policy *policy, const char *path, bool reloading)
{
	struct parser parser = { policy, path ?: POLICY_DEFAULT_PATH, .reloading = reloading };

	*policy = (struct policy){
		.poll_ms = 10000, .max_connections = 4096, .max_leases = 2048, .max_rate = 100000
	};
	parser.file = fopen(parser.path, "re");
	if (!parser.file && !path && errno == ENOENT) {
		parser.path = "the built-in configuration";
		parser.file = fmemopen((void *)built_in, sizeof(built_in) - 1, "r");
	}
	int bad_line = parser.file ? ini_parse_stream(next_line, &parser, on_key, &parser) : 0;
	if (bad_line)
		fail(&parser, "expected 'key = value' or '[section]'");
	if (!parser.file || ferror(parser.file))
		refuse(&policy->error, WIRE_E_REQUEST, "cannot read %.200s: %m%s", parser.path,
		       reloading ? "; the daemon's own user must be able to read it" : "");
	else if (parser.why.code)
		refuse(&policy->error, WIRE_E_REQUEST, "%.200s:%d: %.300s", parser.path,
		       bad_line ?: parser.line, parser.why.text);
	if (parser.file)
		fclose(parser.file);

	policy->units = policy->units ?: UINT32_MAX;
	if (!policy->user[0] && !find_user(policy, "pmugate") && !find_user(policy, "nobody"))
		find_user(policy, "65534");
}
