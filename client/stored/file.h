/* A stored result as JSON, and reading from it without a check after every key. */
#pragma once

#include <jansson.h>

#include "client/report/json.h"
#include "client/stored/merge.h"

#define PMG_MAX_RESULT_FILE (1ULL << 30) /* bytes */

/* Memory that is released at once. Allocations are zeroed; equal strings are kept once. */
struct pmg_pool {
	struct pmg_pool_block *blocks;
	void *strings;
	bool out_of_memory;
};

void *pmg_pool_alloc(struct pmg_pool *pool, size_t n, size_t size);
/* On failure these give "", and out_of_memory is set. */
const char *pmg_pool_text(struct pmg_pool *pool, const char *text);
__attribute__((format(printf, 2, 3))) const char *pmg_pool_format(struct pmg_pool *pool,
								  const char *format, ...);
void pmg_pool_clear(struct pmg_pool *pool);

/* The result of a timeline that has none. NULL if it has no sample, is damaged, or is a pipe. */
json_t *pmg_sum_of_samples(FILE *stream);

struct pmg_file {
	const char *path;
	json_t *root;
	const char *bad_key; /* the first that was missing or faulty */
};

/* Returns 0, or -EINVAL for anything but a whole result of our format. Close it in either case. */
int pmg_file_open(struct pmg_file *file, const char *path, struct pmg_error *err);
void pmg_file_close(struct pmg_file *file);
/* Returns 0, or -EINVAL if there was a bad key. */
int pmg_file_check(const struct pmg_file *file, struct pmg_error *err);

static inline void pmg_file_reject(struct pmg_file *file, const char *key)
{
	file->bad_key = file->bad_key ?: key;
}

/* These note a bad key, and then give "", 0 or NULL. Strings belong to the file. */
const char *pmg_need_text(struct pmg_file *file, json_t *object, const char *key);
uint64_t pmg_need_number(struct pmg_file *file, json_t *object, const char *key, uint64_t most);
double pmg_need_real(struct pmg_file *file, json_t *object, const char *key);
json_t *pmg_need_list(struct pmg_file *file, json_t *object, const char *key);
enum pmg_scope pmg_need_scope(struct pmg_file *file, json_t *object, const char *key);
/* Of a value, its number, status and remarks. A bare number is one that is ok. */
struct pmg_cell pmg_need_cell(struct pmg_file *file, json_t *value);

/* For keys that may be absent: 0 or false. See also pmg_text_at(). */
uint64_t pmg_number_at(json_t *object, const char *key);
bool pmg_flag_at(json_t *object, const char *key);

/* With its strings in @pool. */
struct pmg_cell pmg_cell_kept(struct pmg_pool *pool, struct pmg_cell cell);
struct pmg_cell pmg_cell_missing(const char *reason);

/* write/again.c */

/* These write one result that is not a merged one, as the command that made it would have. */
struct pmg_report;
int pmg_file_json(const struct pmg_file *file, FILE *out);
int pmg_file_print(struct pmg_file *file, int (*write)(FILE *, const struct pmg_report *),
		   bool per_cpu, FILE *out, struct pmg_error *err);

struct pmg_topdown;
/* Marks @result if its metrics are the nodes of @tree, which is loaded. Returns whether so. */
bool pmg_mark_stored(struct pmg_topdown *tree, const char *arch, unsigned depth,
		     struct pmg_result *result);
