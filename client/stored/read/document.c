#include "client/stored/read/document.h"

#include <stdarg.h>
#include <string.h>

#include "client/base/lines.h"

#define CHUNK (16U << 10)

static const char *const list_keys[N_LONG_LISTS] = {
	[LIST_COUNTS] = "counts",
	[LIST_METRICS] = "metrics",
	[LIST_REGIONS] = "regions",
	[LIST_REGION_TOTALS] = "region_totals",
	[LIST_HOSTS] = "hosts",
	[LIST_RANKS] = "ranks",
	[LIST_REPEATED_RUNS] = "repeated_runs",
};

/* Faults */

void pmg_document_fail(struct document *document, const char *format, ...)
{
	va_list arguments;

	if (document->code)
		return;
	document->code = -EINVAL;
	va_start(arguments, format);
	vsnprintf(document->why.message, sizeof(document->why.message), format, arguments);
	va_end(arguments);
}

void pmg_document_reject(struct document *document, const char *key)
{
	pmg_document_fail(
		document,
		"%s is not a result of pmugate, or is damaged: \"%s\" is missing or faulty",
		document->path, key);
}

void pmg_document_lacks_memory(struct document *document)
{
	document->code = pmg_no_memory(&document->why);
}

static size_t count_lines(const char *at, const char *end)
{
	size_t n = 0;

	for (; at < end && (at = memchr(at, '\n', (size_t)(end - at))); at++)
		n++;
	return n;
}

static void refuse_syntax(struct document *document, const char *at, size_t more_lines,
			  const char *what)
{
	size_t line = document->line + count_lines(document->text + document->start, at);

	pmg_document_fail(document,
			  "%s is not a whole JSON result (line %zu: %s); 'pmugate stat --format "
			  "json' writes one",
			  document->path, line + more_lines, what);
}

/* Finding the objects of the file */

static void fail_to_read(struct document *document)
{
	if (errno == ENOMEM)
		pmg_document_lacks_memory(document);
	else
		pmg_document_fail(document, "cannot read %s: %s", document->path, strerror(errno));
}

bool pmg_document_open(struct document *document, const char *path)
{
	*document = (struct document){ path, fopen(path, "re"), .line = 1 };
	if (!document->file)
		fail_to_read(document);
	return document->file;
}

static void forget_object(struct document *document)
{
	json_decref(PMG_TAKE(document->root));
	json_decref(PMG_TAKE(document->item));
	memset(document->lists, 0, sizeof(document->lists));
}

void pmg_document_close(struct document *document)
{
	forget_object(document);
	free(document->text);
	if (document->file)
		fclose(document->file);
}

bool pmg_document_rewind(struct document *document)
{
	if (fseek(document->file, 0, SEEK_SET) < 0)
		return false;
	document->length = 0;
	document->start = 0;
	document->end = 0;
	document->line = 1;
	return true;
}

/* Reads on, in place of the text before the object at hand. False at the end of the file. */
static bool read_more(struct document *document)
{
	if (document->start) {
		document->length -= document->start;
		document->end -= document->start;
		memmove(document->text, document->text + document->start, document->length);
		document->start = 0;
	}
	if (document->length > PMG_MAX_STORED_OBJECT) {
		pmg_document_fail(document, "cannot read %s: %s", document->path, strerror(EFBIG));
		return false;
	}

	char *room = PMG_EXTEND(document->text, document->length, CHUNK);
	if (!room) {
		pmg_document_lacks_memory(document);
		return false;
	}
	size_t n = fread(room, 1, CHUNK, document->file);
	document->length -= CHUNK - n;
	if (ferror(document->file))
		fail_to_read(document);
	return n && !document->code;
}

static bool is_space(char c)
{
	return c == ' ' || c == '\n' || c == '\r' || c == '\t';
}

/* Moves the start past the last object and the space after it. False if nothing follows. */
static bool skip_to_next(struct document *document)
{
	if (!document->length && read_more(document))
		document->end = pmg_byte_order_mark(document->text, document->length);

	while (!document->code) {
		while (document->end < document->length && is_space(document->text[document->end]))
			document->end++;
		document->line += count_lines(document->text + document->start,
					      document->text + document->end);
		document->start = document->end;
		if (document->end < document->length)
			return true;
		if (!read_more(document))
			break;
	}
	return false;
}

/* Follows JSON text just far enough to tell how deep it is. Starts as all zeros. */
struct nesting {
	size_t depth;
	bool in_string, is_escaped;
};

static inline void follow(struct nesting *nesting, char c)
{
	if (nesting->is_escaped)
		nesting->is_escaped = false;
	else if (c == '"')
		nesting->in_string = !nesting->in_string;
	else if (nesting->in_string)
		nesting->is_escaped = c == '\\';
	else if (c == '{' || c == '[')
		nesting->depth++;
	else if (c == '}' || c == ']')
		nesting->depth--;
}

static enum found find_end_of_object(struct document *document)
{
	struct nesting nesting = { 0 };
	bool is_object = document->text[document->start] == '{';

	do {
		const char *at = document->text + document->end;
		const char *end = document->text + document->length;

		for (; at < end; at++) {
			if (*at == '\n' && document->has_line_each)
				break;
			follow(&nesting, *at);
			if (!nesting.depth && is_object)
				break;
		}
		document->end = (size_t)(at - document->text);
		if (at < end) {
			document->end++;
			return *at == '\n' ? FOUND_DAMAGE : FOUND_OBJECT;
		}
	} while (read_more(document));
	return document->code ? FOUND_END : FOUND_TORN;
}

enum found pmg_document_next(struct document *document)
{
	forget_object(document);
	if (document->code || !skip_to_next(document))
		return FOUND_END;
	if (document->text[document->start] == '{' || document->has_line_each)
		return find_end_of_object(document);
	refuse_syntax(document, document->text + document->start, 0, "'{' expected");
	return FOUND_END;
}

/* Taking an object apart */

static struct slice trimmed(struct slice slice)
{
	while (slice.at < slice.end && is_space(*slice.at))
		slice.at++;
	while (slice.at < slice.end && is_space(slice.end[-1]))
		slice.end--;
	return slice;
}

/* Takes what comes before the first @separator that is not nested off @rest, and that too. */
static struct slice cut(struct slice *rest, char separator)
{
	struct nesting nesting = { 0 };
	struct slice piece = { rest->at, rest->at };

	for (; piece.end < rest->end; piece.end++) {
		if (*piece.end == separator && !nesting.depth && !nesting.in_string)
			break;
		follow(&nesting, *piece.end);
	}
	rest->at = piece.end < rest->end ? piece.end + 1 : rest->end;
	return trimmed(piece);
}

static bool is_quoted(struct slice slice, const char *word)
{
	size_t length = strlen(word);

	return (size_t)(slice.end - slice.at) == length + 2 && *slice.at == '"' &&
	       memcmp(slice.at + 1, word, length) == 0;
}

static struct slice inside(struct slice brackets)
{
	return trimmed((struct slice){ brackets.at + 1, brackets.end - 1 });
}

static struct slice members_of(const struct document *document)
{
	return inside(
		(struct slice){ document->text + document->start, document->text + document->end });
}

bool pmg_document_is(const struct document *document, const char *type)
{
	struct slice rest = members_of(document);

	while (rest.at < rest.end) {
		struct slice key = cut(&rest, ':');
		struct slice value = cut(&rest, ',');

		if (is_quoted(key, "type"))
			return is_quoted(value, type);
	}
	return false;
}

static json_t *parse(struct document *document, struct slice slice)
{
	json_error_t why;
	json_t *json = json_loadb(slice.at, (size_t)(slice.end - slice.at), JSON_DECODE_ANY, &why);

	if (json)
		return json;
	/* Where jansson runs out of memory, it often gives no words at all. */
	if (!why.text[0] || json_error_code(&why) == json_error_out_of_memory)
		pmg_document_lacks_memory(document);
	else if (json_error_code(&why) == json_error_numeric_overflow)
		pmg_document_fail(document, "%s: a number of 2^63 or more cannot be read back",
				  document->path);
	else
		refuse_syntax(document, slice.at, why.line > 1 ? (size_t)why.line - 1 : 0,
			      why.text);
	return NULL;
}

static bool take_long_list(struct document *document, struct slice key, struct slice value)
{
	if (value.end - value.at < 2 || *value.at != '[' || value.end[-1] != ']')
		return false;
	for (size_t i = 0; i < N_LONG_LISTS; i++) {
		if (is_quoted(key, list_keys[i])) {
			document->lists[i] = inside(value);
			return true;
		}
	}
	return false;
}

static void take_member(struct document *document, struct slice key, struct slice value)
{
	char name[32];
	int length = (int)(key.end - key.at) - 2;

	if (length < 0 || *key.at != '"' || key.end[-1] != '"') {
		refuse_syntax(document, key.at, 0, "a key expected");
		return;
	}
	if (take_long_list(document, key, value))
		return;

	/* No key of ours is so long that cutting it could give another of ours. */
	snprintf(name, sizeof(name), "%.*s", length, key.at + 1);
	json_t *json = parse(document, value);
	if (json && json_object_set_new_nocheck(document->root, name, json) < 0)
		pmg_document_lacks_memory(document);
}

bool pmg_document_parse(struct document *document)
{
	struct slice rest = members_of(document);

	document->root = json_object();
	if (!document->root)
		pmg_document_lacks_memory(document);
	while (rest.at < rest.end && !document->code) {
		struct slice key = cut(&rest, ':');

		take_member(document, key, cut(&rest, ','));
	}
	return !document->code;
}

json_t *pmg_document_item(struct document *document, enum long_list list)
{
	struct slice *rest = &document->lists[list];

	json_decref(PMG_TAKE(document->item));
	if (!document->code && rest->at != rest->end)
		document->item = parse(document, cut(rest, ','));
	return document->item;
}

bool pmg_document_enter(struct document *document, enum long_list list, struct document *inner)
{
	struct slice *rest = &document->lists[list];

	if (document->code || rest->at == rest->end)
		return false;
	struct slice item = cut(rest, ',');
	if (item.end - item.at < 2 || *item.at != '{' || item.end[-1] != '}') {
		pmg_document_reject(document, list_keys[list]);
		return false;
	}

	*inner = (struct document){
		.path = document->path,
		.text = document->text,
		.start = (size_t)(item.at - document->text),
		.end = (size_t)(item.end - document->text),
		.line = document->line + count_lines(document->text + document->start, item.at),
	};
	if (pmg_document_parse(inner))
		return true;
	pmg_document_leave(document, inner);
	return false;
}

void pmg_document_leave(struct document *document, struct document *inner)
{
	forget_object(inner);
	if (inner->code) {
		document->code = inner->code;
		document->why = inner->why;
	}
}
