#include "accessd/policy/policy.h"

#include <dirent.h>
#include <fnmatch.h>
#include <grp.h>
#include <ini.h>
#include <limits.h>
#include <pwd.h>

#include "arch/model.h"

#define SEPARATORS " \t,"
#define SYNTAX "expected 'key = value' or '[section]'"
#define MAX_LINES 100000

static const char built_in[] = "[group pmugate]\nallow = core rdt\nwhen-alone = uncore\n";

struct parser {
	struct policy *policy;
	const char *path;
	FILE *file;
	int line, section_line;
	enum policy_occasion occasion;
	struct refusal why; /* what is wrong with @line */
	bool awaits_key; /* @line is neither a comment nor a heading, and inih has found no key */
	bool skips_section; /* its heading is faulty */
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

/* The first fault is the policy's error. */
static void blame(struct parser *parser, int line)
{
	struct refusal fault;

	if (!parser->why.code)
		return;
	refuse(&fault, WIRE_E_REQUEST, "%.200s:%d: %.300s", parser->path, line, parser->why.text);
	if (!parser->policy->error.code)
		parser->policy->error = fault;
	if (parser->occasion == POLICY_AT_CHECK)
		log_line("%s", fault.text);
	parser->why.code = WIRE_OK;
}

static void finish_line(struct parser *parser)
{
	if (parser->awaits_key)
		fail(parser, SYNTAX);
	parser->awaits_key = false;
	blame(parser, parser->line);
}

/* inih would join an indented key to the one above, split a long line, and skip text after ']'. */
static char *next_line(char *line, int size, void *context)
{
	struct parser *parser = context;

	finish_line(parser);
	if (!fgets(line, size, parser->file))
		return NULL;
	parser->line++;

	const char *start = line + strspn(line, " \t\f\v\ufeff");
	bool is_whole = strchr(line, '\n') || feof(parser->file);
	if (parser->line > MAX_LINES || !is_whole) {
		fail(parser, "the limit is %d lines of %d characters of plain text", MAX_LINES,
		     size - 3);
		return NULL;
	}
	if (has_stray_text(start))
		fail(parser, "each key needs a line of its own, ending in LF or CRLF");
	else if (*start == '[' && !strchr(start, ']'))
		fail(parser, SYNTAX);
	if (*start == '[') {
		parser->rule = NULL;
		parser->section_line = parser->line;
		parser->skips_section = parser->why.code != WIRE_OK;
	}
	if (parser->why.code)
		start = "";
	parser->awaits_key = !strchr("[;#\r\n", *start);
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

static unsigned parse_grant(struct parser *parser, const char *word)
{
	char known[PMG_GRANTS_TEXT_SIZE];

	if (!pmg_grant_find(word))
		fail(parser, "no grant '%s'; there are: %s", word,
		     pmg_grants_text(PMG_ALL_GRANTS, known));
	return pmg_grant_find(word);
}

static void add_grant(struct parser *parser, const char *word)
{
	parser->rule->grants |= parse_grant(parser, word);
}

static void add_grant_when_alone(struct parser *parser, const char *word)
{
	parser->rule->when_alone |= parse_grant(parser, word);
	if (pmg_grant_find(word) == PMG_GRANT_ANY_CPU)
		fail(parser, "when-alone is for one socket, so it cannot give 'any-cpu'");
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
	{ "when-alone", add_grant_when_alone, .of_rule = true, .is_list = true },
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
	rule->unresolved = !resolve(rule);
	policy->n_rules++;
	if (rule->unresolved && parser->occasion == POLICY_AT_RELOAD)
		return fail(parser, "there is no %s '%s'", kind, name);
	if (rule->unresolved)
		log_line("%s:%d: there is no %s '%s', so that section is ignored until there is",
			 parser->path, parser->section_line, kind, name);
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
	if (!n && key->take != add_grant && key->take != add_grant_when_alone)
		fail(parser, "%s needs a value", key->name);
}

/* This callback always says yes, so inih's own errors are those of syntax alone. */
static int on_key(void *context, const char *section, const char *name, const char *value)
{
	struct parser *parser = context;
	const struct key *key = keys;
	char kind[16] = "", whom[WIRE_NAME_SIZE] = "";

	parser->awaits_key = false;
	if (parser->skips_section)
		return true;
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
	parser->skips_section = parser->why.code != WIRE_OK;
	if (parser->skips_section) /* its heading is to blame, and not this key */
		blame(parser, parser->section_line ?: parser->line);
	else if (key->name)
		take_words(parser, key, value);
	else
		fail(parser, "[%s] has no key '%s'", section, name);
	return true;
}

static void refuse_file(struct policy *policy, const char *path, enum policy_occasion occasion)
{
	bool reloading = occasion == POLICY_AT_RELOAD;
	struct refusal fault;

	refuse(&fault, WIRE_E_REQUEST, "cannot read %.200s: %m%s", path,
	       reloading ? "; the daemon's own user must be able to read it" : "");
	if (!policy->error.code)
		policy->error = fault;
	if (occasion == POLICY_AT_CHECK)
		log_line("%s", fault.text);
}

/* Closes @file. That is NULL if it could not be opened. */
static void read_file(struct policy *policy, const char *path, FILE *file,
		      enum policy_occasion occasion)
{
	struct parser parser = { policy, path, file, .occasion = occasion };

	if (!file) {
		refuse_file(policy, path, occasion);
		return;
	}
	int bad_line = ini_parse_stream(next_line, &parser, on_key, &parser);
	if (ferror(file))
		refuse_file(policy, path, occasion);
	finish_line(&parser);
	if (bad_line && !policy->error.code) {
		fail(&parser, SYNTAX);
		blame(&parser, bad_line);
	}
	fclose(file);
}

static int is_drop_in(const struct dirent *entry)
{
	return fnmatch("*.conf", entry->d_name, FNM_PERIOD) == 0;
}

static void read_drop_ins(struct policy *policy, const char *path, enum policy_occasion occasion)
{
	char directory[PATH_MAX], name[PATH_MAX + NAME_MAX + 1];
	struct dirent **entries;

	snprintf(directory, sizeof(directory), "%s.d", path);
	int n = scandir(directory, &entries, is_drop_in, alphasort);
	if (n < 0) {
		if (errno != ENOENT)
			refuse_file(policy, directory, occasion);
		return;
	}
	for (int i = 0; i < n; i++) {
		snprintf(name, sizeof(name), "%s/%s", directory, entries[i]->d_name);
		read_file(policy, name, fopen(name, "re"), occasion);
		free(entries[i]);
	}
	free(entries);
}

void policy_read(struct policy *policy, const char *path, enum policy_occasion occasion)
{
	const char *name = path ?: POLICY_DEFAULT_PATH;
	FILE *file = fopen(name, "re");

	*policy = (struct policy){
		.poll_ms = 10000, .max_connections = 4096, .max_leases = 2048, .max_rate = 100000
	};
	if (!file && !path && errno == ENOENT)
		read_file(policy, "the built-in configuration",
			  fmemopen((void *)built_in, sizeof(built_in) - 1, "r"), occasion);
	else
		read_file(policy, name, file, occasion);
	read_drop_ins(policy, name, occasion);

	policy->units = policy->units ?: UINT32_MAX;
	if (!policy->user[0] && !find_user(policy, "pmugate") && !find_user(policy, "nobody"))
		find_user(policy, "65534");
}

/* Names */

bool policy_has_member(const struct policy *policy, uint32_t gid, uint32_t uid)
{
	for (size_t i = 0; i < policy->n_members; i++)
		if (policy->members[i].gid == gid && policy->members[i].uid == uid)
			return true;
	return false;
}

/* With @keeps_unknown, a uid stays that the directory service cannot name at present. */
static void forget_members(struct policy *policy, uint32_t gid, bool keeps_unknown)
{
	size_t n_kept = 0;

	for (size_t i = 0; i < policy->n_members; i++) {
		struct member member = policy->members[i];

		if (member.gid != gid || (keeps_unknown && !getpwuid(member.uid)))
			policy->members[n_kept++] = member;
	}
	policy->n_members = n_kept;
}

/* A group or a user that cannot be looked up stays as it was, so that an outage revokes nothing. */
static void list_members(struct policy *policy, const struct rule *rule)
{
	static uint32_t uids[POLICY_MAX_MEMBERS + 1];
	const struct group *group = getgrgid(rule->id);
	bool has_unknown = false;
	size_t n = 0;

	if (!group)
		return;
	for (char **name = group->gr_mem; *name && n < PMG_COUNT(uids); name++) {
		const struct passwd *user = getpwnam(*name);

		if (user)
			uids[n++] = user->pw_uid;
		else
			has_unknown = true;
	}
	forget_members(policy, rule->id, has_unknown);
	for (size_t i = 0; i < n; i++) {
		if (has_unknown && policy_has_member(policy, rule->id, uids[i]))
			continue;
		if (policy->n_members == POLICY_MAX_MEMBERS) {
			log_line("the groups have over %d members; the rest of '%s' get its grants "
				 "only in processes that carry it",
				 POLICY_MAX_MEMBERS, rule->name);
			return;
		}
		policy->members[policy->n_members++] = (struct member){ rule->id, uids[i] };
	}
}

static bool has_rule_for_group(const struct policy *policy, uint32_t gid)
{
	for (size_t i = 0; i < policy->n_rules; i++)
		if (policy->rules[i].kind == RULE_GROUP && policy->rules[i].id == gid)
			return true;
	return false;
}

void policy_take_members(struct policy *policy, const struct policy *earlier)
{
	policy->n_members = 0;
	for (size_t i = 0; i < earlier->n_members; i++)
		if (has_rule_for_group(policy, earlier->members[i].gid))
			policy->members[policy->n_members++] = earlier->members[i];
}

void policy_look_up_names(struct policy *policy)
{
	for (struct rule *rule = policy->rules; rule < policy->rules + policy->n_rules; rule++) {
		if (rule->unresolved && resolve(rule)) {
			rule->unresolved = false;
			log_line("the name '%s' resolves now, so its section is in force",
				 rule->name);
		}
		if (rule->kind == RULE_GROUP && !rule->unresolved)
			list_members(policy, rule);
	}
}
