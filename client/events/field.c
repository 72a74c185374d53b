/* Filling in the fields of a setting. Where each one lies is a matter of the model's tables. */
#include "client/events/spelling.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>

#define HEX_DIGITS "0123456789abcdefABCDEF"

static const char *name_of(const struct pmg_event_field *field, enum pmg_field_spelling spelling)
{
	return spelling == PMG_AS_TERM ? field->term : field->option;
}

#define field_at(parser, index) pmg_event_field_at((parser)->model, (parser)->event.unit, index)

const struct pmg_event_field *pmg_parser_field(const struct pmg_event_parser *parser,
					       enum pmg_field_spelling spelling, const char *name)
{
	const struct pmg_event_field *field;

	for (size_t i = 0; (field = field_at(parser, i)); i++)
		if (name_of(field, spelling) && strcasecmp(name_of(field, spelling), name) == 0)
			return field;
	return NULL;
}

char *pmg_parser_list_fields(const struct pmg_event_parser *parser,
			     enum pmg_field_spelling spelling, char list[PMG_FIELD_LIST_SIZE])
{
	const struct pmg_event_field *field;

	*list = '\0';
	for (size_t i = 0; (field = field_at(parser, i)); i++) {
		const char *name = name_of(field, spelling);
		size_t length = strlen(list);

		if (name && pmg_parser_field(parser, spelling, name) == field)
			snprintf(list + length, PMG_FIELD_LIST_SIZE - length, "%s, ", name);
	}
	return list;
}

int pmg_parser_check_word(struct pmg_event_parser *parser, const char *word)
{
	static const char pebs[] = "needs PEBS, which samples; pmugate only counts";
	static const char tsx[] = "sets a control bit that the daemon does not allow";
	static const struct {
		const char *word, *reason;
	} refused[] = {
		{ "p", pebs },
		{ "pp", pebs },
		{ "ppp", pebs },
		{ "ldlat", pebs },
		{ "retire_latency", pebs },
		{ "percore", "adds up a core's threads; pmugate keeps a count for each CPU" },
		{ "in_tx", tsx },
		{ "in_tx_cp", tsx },
		{ "IN_TRANS", tsx },
		{ "IN_TRANS_ABORTED", tsx },
		{ "pc", tsx },
	};

	for (size_t i = 0; i < PMG_COUNT(refused); i++)
		if (strcasecmp(word, refused[i].word) == 0)
			return pmg_fail(parser->err, -EINVAL, "event '%s': '%s' %s", parser->text,
					word, refused[i].reason);
	return 0;
}

static int read_number(struct pmg_event_parser *parser, enum pmg_field_spelling spelling,
		       const char *name, const char *number, unsigned bits, uint64_t *value)
{
	bool has_prefix = strncasecmp(number, "0x", 2) == 0;
	bool is_hex = has_prefix || spelling == PMG_AS_OPTION;
	const char *digits = has_prefix ? number + 2 : number;
	uint64_t most = PMG_BITS(bits - 1, 0);

	if (!*digits || digits[strspn(digits, is_hex ? HEX_DIGITS : "0123456789")])
		return pmg_fail(parser->err, -EINVAL, "event '%s': %s takes %s, not '%s'",
				parser->text, name,
				is_hex ? "a hexadecimal number"
				       : "a decimal number or 0x and hex digits",
				number);

	errno = 0;
	*value = strtoull(digits, NULL, is_hex ? 16 : 10);
	if (errno || *value > most)
		return pmg_fail(parser->err, -EINVAL, "event '%s': %s is at most 0x%llx",
				parser->text, name, (unsigned long long)most);
	return 0;
}

/* Moves the lowest bits of @value into those of @mask in @word, and returns the others. */
static uint64_t deposit(uint64_t *word, uint64_t mask, uint64_t value)
{
	*word &= ~mask;
	for (; mask; mask &= mask - 1, value >>= 1)
		if (value & 1)
			*word |= mask & -mask;
	return value;
}

static void add_bits(struct pmg_setting *setting, const struct pmg_setting *bits)
{
	setting->config |= bits->config;
	setting->extra[0] |= bits->extra[0];
	setting->extra[1] |= bits->extra[1];
}

int pmg_parser_set(struct pmg_event_parser *parser, const struct pmg_event_field *field,
		   enum pmg_field_spelling spelling, const char *name, const char *number)
{
	struct pmg_setting *setting = &parser->event.setting;
	const struct pmg_setting *mask = &field->mask;
	unsigned bits = __builtin_popcountll(mask->config) + __builtin_popcountll(mask->extra[0]) +
			__builtin_popcountll(mask->extra[1]);
	uint64_t value = 0;

	/* perf takes any bare term as 1, but an option that lacks its value is a slip. */
	if (!number)
		number = spelling == PMG_AS_TERM || bits == 1 ? "1" : "";

	int r = read_number(parser, spelling, name, number, bits, &value);
	if (r < 0)
		return r;
	value = deposit(&setting->config, mask->config, value);
	value = deposit(&setting->extra[0], mask->extra[0], value);
	deposit(&setting->extra[1], mask->extra[1], value);
	add_bits(setting, &field->sets);
	setting->config &= ~field->clears | parser->given.config;
	parser->given.config |= field->clears;
	add_bits(&parser->given, mask);
	return 0;
}

bool pmg_is_raw_code(const char *word)
{
	if (tolower((unsigned char)*word++) != 'r')
		return false;
	if (strncasecmp(word, "0x", 2) == 0)
		word += 2;
	return *word && !word[strspn(word, HEX_DIGITS)];
}

int pmg_parser_set_raw(struct pmg_event_parser *parser, enum pmg_field_spelling spelling,
		       const char *number)
{
	/* Other tools print whole register values. As in perf, these bits of one have no say. */
	const uint64_t interrupt = PMG_BIT(20), enable = PMG_BIT(22);
	const struct pmg_unit *unit = pmg_model_unit(parser->model, parser->event.unit);
	uint64_t *config = &parser->event.setting.config;

	int r = read_number(parser, spelling, "the raw code", number, 64, config);
	if (parser->event.unit == PMG_UNIT_CORE)
		*config &= ~(PMG_USER | PMG_KERNEL);
	*config &= ~(interrupt | enable | unit->enable);
	return r;
}
