/* Groups: sets of events with the metrics that derive from them. See pmugate-group(5). */
#pragma once

#include "client/events/event.h"
#include "client/formula/formula.h"

#define PMG_MAX_GROUP_FILE (1U << 20) /* bytes */
#define PMG_MAX_GROUP_METRICS 512
#define PMG_MAX_SKIPPED_LINES 256

/* How the values of several CPUs, sockets or threads make a total. */
enum pmg_combine {
	PMG_COMBINE_UNSAID,  /* the schema decides */
	PMG_COMBINE_FORMULA, /* the formula, of the summed counts and the total time */
	PMG_COMBINE_MEAN,    /* the formula, of the average part's counts and time */
	PMG_COMBINE_SUM,     /* of the parts' values */
	PMG_COMBINE_HIGHEST, /* of the parts' values */
	PMG_N_COMBINES,
};

/* The words after COMBINE in a group file. That of PMG_COMBINE_UNSAID is empty. */
extern const char *const pmg_combine_names[PMG_N_COMBINES];

struct pmg_group_metric {
	char *name; /* without its [unit] */
	char *unit; /* "" if it has none */
	char *text; /* the formula as written */
	char *note; /* shown beside its values; may be NULL */
	/* Its event indices are those of the group. NULL if the text is faulty: @fault says how. */
	struct pmg_formula *formula;
	char *fault;
	enum pmg_combine combine;
	bool is_of_whole_core; /* one thread's value would be just half of its core's */
	bool lacks_event;      /* its text is sound, but it names a skipped line */
	unsigned line;
};

/* A line of a file that was left out. */
struct pmg_skipped_line {
	char *message;
	char *label, *name; /* under EVENTSET, its first and second word; else NULL */
	unsigned line;
	bool is_fatal; /* only pmg_group_survey() goes on after such a line */
};

struct pmg_group {
	char *name;		 /* the file's name without .txt; "Custom" for a list of events */
	char *path;		 /* NULL for a list of events */
	char *summary;		 /* SHORT; never NULL */
	char *description;	 /* LONG; never NULL */
	bool needs_smt_off;	 /* REQUIRE_NOHT: the caller refuses it where SMT is on */
	bool allows_passes;	 /* ALLOW_PASSES: its events are not meant to fit at once */
	bool is_for_chosen_cpus; /* its formulas hold only for the CPUs that it was made for */
	bool needs_every_event;	 /* its events are only there for its metrics */
	unsigned lacks_grants;	 /* for want of which its maker has left events out */
	struct pmg_event_list events;
	struct pmg_group_metric *metrics;
	size_t n_metrics;
	enum pmg_scope least_scope; /* its metrics mean nothing in a narrower one */
	unsigned *event_lines;	    /* one for each event; NULL unless the group is from a file */
	struct pmg_skipped_line *skipped;
	size_t n_skipped;
};

/*
 * These return 0; -ENOENT for an unknown group or event; -EOPNOTSUPP for a group that says this CPU
 * cannot count it; -EINVAL for any other fault of the text or file; or -ENOMEM. They set @out only
 * on success.
 */

/* The argument of -g: a name in any letter case, a path, or a LIKWID event string. */
int pmg_group_open(const struct pmg_model *model, const char *argument, struct pmg_group **out,
		   struct pmg_error *err);

/* The same, but a name means LIKWID's group wherever there is one for the model. */
int pmg_group_open_likwid(const struct pmg_model *model, const char *argument,
			  struct pmg_group **out, struct pmg_error *err);

/* The argument of -e, as a group "Custom" with those events. perf's duration_time is a metric. */
int pmg_group_from_events(const struct pmg_model *model, const char *events, struct pmg_group **out,
			  struct pmg_error *err);

int pmg_group_read(const struct pmg_model *model, const char *path, struct pmg_group **out,
		   struct pmg_error *err);

/* Parses the @size bytes of a file. @path gives the group its name, and appears in messages. */
int pmg_group_parse(const struct pmg_model *model, const char *path, const char *text, size_t size,
		    struct pmg_group **out, struct pmg_error *err);

/*
 * As pmg_group_parse(), but every faulty line is skipped. The result is not fit to be measured.
 * -EOPNOTSUPP means that the file itself says UNSUPPORTED.
 */
int pmg_group_survey(const struct pmg_model *model, const char *path, const char *text, size_t size,
		     struct pmg_group **out, struct pmg_error *err);

/* The bytes of a file, at most one past the limit. Release @text with free(). */
int pmg_group_load_text(const char *path, char **text, size_t *size, struct pmg_error *err);

void pmg_group_free(struct pmg_group *group);

static inline void pmg_group_freep(struct pmg_group **group)
{
	pmg_group_free(*group);
}

/* The group files on the search path, sorted by name. Of equal names, only the first found. */
struct pmg_group_files {
	struct pmg_group_file {
		char *name, *path;
	} * items;
	size_t count;
};

int pmg_group_files_find(const struct pmg_model *model, struct pmg_group_files *files,
			 struct pmg_error *err);
/* The same, with LIKWID's groups (imported, installed or shipped) before pmugate's own. */
int pmg_group_files_find_likwid(const struct pmg_model *model, struct pmg_group_files *files,
				struct pmg_error *err);
void pmg_group_files_clear(struct pmg_group_files *files);
