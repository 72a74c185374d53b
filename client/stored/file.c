#include "client/stored/file.h"

#include <math.h>
#include <string.h>

#include "client/report/report.h"

#define BYTE_ORDER_MARK "\xef\xbb\xbf"
#define TIMELINE "{\"type\": \"timeline\""
#define TIMELINE_RESULT "{\"type\": \"result\""
#define FIRST_BYTES 32

struct source {
	FILE *stream;
	char *line; /* read ahead, and still to be parsed from @at to @length */
	size_t capacity, at, length;
	uint64_t n_read;
	int error;
};

static size_t read_some(void *buffer, size_t size, void *context)
{
	struct source *source = context;
	size_t n = source->length - source->at < size ? source->length - source->at : size;

	memcpy(buffer, source->line + source->at, n);
	source->at += n;
	n = n ?: fread(buffer, 1, size, source->stream);
	source->n_read += n;
	if (ferror(source->stream))
		source->error = errno;
	else if (source->n_read > PMG_MAX_RESULT_FILE)
		source->error = EFBIG;
	return source->error ? (size_t)-1 : n;
}

static bool begins(const struct source *source, const char *text)
{
	return source->length - source->at >= strlen(text) &&
	       memcmp(source->line + source->at, text, strlen(text)) == 0;
}

/* Of a timeline, only the last line is a result. False if there is no such line. */
static bool find_start(struct source *source)
{
	source->length = fread(source->line, 1, source->capacity, source->stream);
	source->at = begins(source, BYTE_ORDER_MARK) ? strlen(BYTE_ORDER_MARK) : 0;
	if (!begins(source, TIMELINE))
		return true;

	ssize_t length;
	source->at = 0;
	while ((length = getline(&source->line, &source->capacity, source->stream)) > 0) {
		source->length = (size_t)length;
		if (begins(source, TIMELINE_RESULT) && source->line[length - 1] == '\n')
			return true;
	}
	return false;
}

static int refuse_text(const char *path, const struct source *source, const json_error_t *why,
		       struct pmg_error *err)
{
	if (source->error)
		return pmg_fail(err, -EINVAL, "cannot read %s: %s", path, strerror(source->error));
	if (!source->n_read)
		return pmg_fail(err, -EINVAL, "%s is empty; was its run killed?", path);
	if (json_error_code(why) == json_error_numeric_overflow)
		return pmg_fail(err, -EINVAL,
				"%s, line %d: a number of 2^63 or more cannot be read back", path,
				why->line);
	if ((uint64_t)why->position >= source->n_read && why->line > 1)
		return pmg_fail(err, -EINVAL,
				"%s is truncated at line %d; was its run killed, or the disk full?",
				path, why->line);
	return pmg_fail(err, -EINVAL,
			"%s is not a whole JSON result (line %d: %s); 'pmugate stat --format "
			"json' writes one",
			path, why->line, why->text);
}

int pmg_file_open(struct pmg_file *file, const char *path, struct pmg_error *err)
{
	struct source source = { fopen(path, "re") };
	json_error_t why;

	*file = (struct pmg_file){ path };
	if (!source.stream)
		return pmg_fail(err, -EINVAL, "cannot read %s: %s", path, strerror(errno));
	source.line = malloc(source.capacity = FIRST_BYTES);
	if (!source.line) {
		fclose(source.stream);
		return pmg_no_memory(err);
	}
	bool has_result = find_start(&source);
	file->root = has_result ? json_load_callback(read_some, &source, 0, &why)
				: pmg_sum_of_samples(source.stream);
	fclose(source.stream);
	free(source.line);
	if (!has_result && !file->root)
		return pmg_fail(
			err, -EINVAL,
			"%s is a timeline without its result, and its samples are missing, damaged or in a pipe",
			path);
	if (!file->root)
		return refuse_text(path, &source, &why, err);

	uint64_t format = pmg_number_at(file->root, "format");
	if (format > PMG_RESULT_FORMAT)
		return pmg_fail(err, -EINVAL, "%s has format %ju; a newer pmugate is needed", path,
				(uintmax_t)format);
	pmg_need_number(file, file->root, "format", PMG_RESULT_FORMAT);
	pmg_need_text(file, file->root, "source");
	pmg_need_real(file, file->root, "seconds");
	pmg_need_list(file, file->root, "counts");
	pmg_need_list(file, file->root, "metrics");
	if (!json_is_object(json_object_get(file->root, "totals")))
		pmg_file_reject(file, "totals");
	return pmg_file_check(file, err);
}

void pmg_file_close(struct pmg_file *file)
{
	json_decref(file->root);
	file->root = NULL;
}

int pmg_file_check(const struct pmg_file *file, struct pmg_error *err)
{
	if (!file->bad_key)
		return 0;
	return pmg_fail(err, -EINVAL,
			"%s is not a result of pmugate, or is damaged: \"%s\" is missing or faulty",
			file->path, file->bad_key);
}

uint64_t pmg_number_at(json_t *object, const char *key)
{
	json_int_t number = json_integer_value(json_object_get(object, key));

	return number < 0 ? 0 : (uint64_t)number;
}

bool pmg_flag_at(json_t *object, const char *key)
{
	return json_is_true(json_object_get(object, key));
}

const char *pmg_need_text(struct pmg_file *file, json_t *object, const char *key)
{
	const char *text = json_string_value(json_object_get(object, key));

	if (!text)
		pmg_file_reject(file, key);
	return text ?: "";
}

uint64_t pmg_need_number(struct pmg_file *file, json_t *object, const char *key, uint64_t most)
{
	json_t *json = json_object_get(object, key);
	json_int_t number = json_integer_value(json);

	if (json_is_integer(json) && number >= 0 && (uint64_t)number <= most)
		return (uint64_t)number;
	pmg_file_reject(file, key);
	return 0;
}

double pmg_need_real(struct pmg_file *file, json_t *object, const char *key)
{
	json_t *json = json_object_get(object, key);
	double number = json_number_value(json);

	if (json_is_number(json) && number >= 0 && number < 1e9)
		return number;
	pmg_file_reject(file, key);
	return 0;
}

json_t *pmg_need_list(struct pmg_file *file, json_t *object, const char *key)
{
	json_t *list = json_object_get(object, key);

	if (json_is_array(list))
		return list;
	pmg_file_reject(file, key);
	return NULL;
}

enum pmg_scope pmg_need_scope(struct pmg_file *file, json_t *object, const char *key)
{
	for (enum pmg_scope scope = 0; scope < PMG_N_SCOPES; scope++)
		if (strcmp(pmg_text_at(object, key), pmg_scope_names[scope]) == 0)
			return scope;
	pmg_file_reject(file, key);
	return PMG_SCOPE_CPU;
}

struct pmg_cell pmg_cell_missing(const char *reason)
{
	return (struct pmg_cell){
		.value = NAN, .reason = reason, .note = "", .status = PMG_UNAVAILABLE
	};
}

struct pmg_cell pmg_need_cell(struct pmg_file *file, json_t *value)
{
	json_t *number = json_is_number(value) ? value : json_object_get(value, "value");
	const char *status = json_is_number(value) ? "ok" : pmg_text_at(value, "status");
	struct pmg_cell cell = pmg_cell_missing(pmg_text_at(value, "reason"));

	while (cell.status && strcmp(status, pmg_status_name(cell.status)) != 0)
		cell.status--;
	if (strcmp(status, pmg_status_name(cell.status)) != 0)
		pmg_file_reject(file, "status");
	cell.note = pmg_text_at(value, "note");
	cell.is_above = pmg_flag_at(value, "above_threshold");
	cell.is_bottleneck = pmg_flag_at(value, "bottleneck");
	if (!pmg_cell_has_number(&cell))
		return cell;

	if (!json_is_number(number))
		pmg_file_reject(file, "value");
	cell.value = json_number_value(number);
	cell.is_count = json_is_integer(number) && cell.value >= 0;
	cell.count = cell.is_count ? (uint64_t)json_integer_value(number) : 0;
	cell.coverage =
		cell.status == PMG_OK ? 1 : json_number_value(json_object_get(value, "coverage"));
	return cell;
}

struct pmg_cell pmg_cell_kept(struct pmg_pool *pool, struct pmg_cell cell)
{
	cell.reason = pmg_pool_text(pool, cell.reason);
	cell.note = pmg_pool_text(pool, cell.note);
	return cell;
}
