#include "client/bindings/perfmon/marker_file.h"

#include <inttypes.h>
#include <limits.h>
#include <locale.h>
#include <stdio.h>
#include <string.h>

struct pmg_marked_region *pmg_marker_file_add(struct pmg_marker_file *file, const char *tag,
					      int group)
{
	struct pmg_marked_region *region = PMG_APPEND(file->regions, file->n_regions);

	if (!region)
		return NULL;
	region->tag = strdup(tag);
	region->group = group;
	return region->tag ? region : NULL;
}

struct pmg_marked_thread *pmg_marked_region_add(struct pmg_marked_region *region, int cpu)
{
	struct pmg_marked_thread *thread = PMG_APPEND(region->threads, region->n_threads);

	if (!thread)
		return NULL;
	thread->cpu = cpu;
	thread->values = calloc(region->n_events + 1, sizeof(*thread->values));
	return thread->values ? thread : NULL;
}

void pmg_marker_file_clear(struct pmg_marker_file *file)
{
	for (size_t i = 0; i < file->n_regions; i++) {
		struct pmg_marked_region *region = &file->regions[i];

		for (size_t thread = 0; thread < region->n_threads; thread++)
			free(region->threads[thread].values);
		free(region->threads);
		free(region->tag);
		pmg_values_clear(&region->metrics);
	}
	free(file->regions);
	*file = (struct pmg_marker_file){ 0 };
}

/* Gives this thread the C locale, and returns the one that it had; or 0 if memory runs out. */
static locale_t enter_c_locale(void)
{
	locale_t c_locale = newlocale(LC_ALL_MASK, "C", (locale_t)0);

	return c_locale ? uselocale(c_locale) : (locale_t)0;
}

static void leave_c_locale(locale_t *before)
{
	if (*before)
		freelocale(uselocale(*before));
}

/* Reading */

/* The fields of one line. Once one is missing or out of range, the line stays damaged. */
struct fields {
	char *rest;
	bool is_damaged;
};

/* Whether the number that was read from @start is all of its field. */
static bool has_taken_field(const struct fields *line, const char *start)
{
	return line->rest != start && (*line->rest == ' ' || *line->rest == '\0');
}

static long take_integer(struct fields *line, long least, long most)
{
	char *start = line->rest;
	long number = strtol(start, &line->rest, 10);

	line->is_damaged |= !has_taken_field(line, start) || number < least || number > most;
	return number;
}

static double take_double(struct fields *line)
{
	char *start = line->rest;
	double number = strtod(start, &line->rest);

	line->is_damaged |= !has_taken_field(line, start);
	return number;
}

static bool is_whole(const struct fields *line)
{
	return !line->is_damaged && !line->rest[strspn(line->rest, " ")];
}

static int read_head(struct pmg_marker_file *file, struct fields *line, size_t *n_regions)
{
	file->most_threads = (size_t)take_integer(line, 0, INT_MAX);
	*n_regions = (size_t)take_integer(line, 0, INT_MAX);
	file->n_groups = (size_t)take_integer(line, 0, INT_MAX);
	return is_whole(line) ? 0 : -EINVAL;
}

static int read_tag(struct pmg_marker_file *file, struct fields *line)
{
	char *colon = strchr(line->rest, ':');
	char *hyphen = colon ? strrchr(colon, '-') : NULL;

	if (!hyphen)
		return -EINVAL;
	*colon = '\0';
	*hyphen = '\0';
	take_integer(line, (long)file->n_regions, (long)file->n_regions);
	if (!is_whole(line))
		return -EINVAL;

	line->rest = hyphen + 1;
	int group = (int)take_integer(line, 0, (long)file->n_groups - 1);
	if (!is_whole(line))
		return -EINVAL;
	return pmg_marker_file_add(file, colon + 1, group) ? 0 : -ENOMEM;
}

static int read_thread(struct pmg_marker_file *file, struct fields *line)
{
	long index = take_integer(line, 0, (long)file->n_regions - 1);
	if (line->is_damaged)
		return -EINVAL;

	struct pmg_marked_region *region = &file->regions[index];
	take_integer(line, region->group, region->group);
	int cpu = (int)take_integer(line, -1, WIRE_MAX_CPUS - 1);
	uint64_t calls = (uint64_t)take_integer(line, 0, LONG_MAX);
	double seconds = take_double(line);
	size_t n_events = (size_t)take_integer(line, 0, (long)strlen(line->rest));
	if (line->is_damaged || (region->n_threads && n_events != region->n_events))
		return -EINVAL;
	if (cpu < 0)
		return 0;
	if (seconds < 0 || region->n_threads == file->most_threads)
		return -EINVAL;

	region->n_events = n_events;
	struct pmg_marked_thread *thread = pmg_marked_region_add(region, cpu);
	if (!thread)
		return -ENOMEM;
	thread->calls = calls;
	thread->seconds = seconds;
	for (size_t i = 0; i < n_events; i++)
		thread->values[i] = take_double(line);
	return is_whole(line) ? 0 : -EINVAL;
}

static int read_lines(struct pmg_marker_file *file, FILE *in)
{
	char *text PMG_AUTO_FREE = NULL;
	size_t room = 0, n_lines = 0, n_regions = 0;
	int r = 0;

	for (ssize_t length; r == 0 && (length = getline(&text, &room, in)) > 0; n_lines++) {
		struct fields line = { text };

		/* A file that was cut off might end within a number. */
		if (text[length - 1] != '\n' || strlen(text) != (size_t)length)
			return -EINVAL;
		text[--length] = '\0';
		if (length && text[length - 1] == '\r')
			text[--length] = '\0';
		if (n_lines == 0)
			r = read_head(file, &line, &n_regions);
		else if (file->n_regions < n_regions)
			r = read_tag(file, &line);
		else
			r = read_thread(file, &line);
	}
	if (r == 0 && (!feof(in) || n_lines != 1 + n_regions * (1 + file->most_threads)))
		return -EINVAL;
	return r;
}

int pmg_marker_file_read(struct pmg_marker_file *file, const char *path)
{
	locale_t before PMG_CLEANUP(leave_c_locale) = enter_c_locale();
	if (!before)
		return -ENOMEM;

	FILE *in = fopen(path, "re");
	if (!in)
		return -errno;
	int r = read_lines(file, in);
	fclose(in);
	for (size_t i = 0; r == 0 && i < file->n_regions; i++)
		if (!file->regions[i].n_threads)
			r = -EINVAL;
	return r;
}

/* Writing */

static void write_tag(FILE *out, size_t index, const struct pmg_marked_region *region)
{
	fprintf(out, "%zu:", index);
	for (const char *c = region->tag; *c; c++)
		fputc(*c == '\n' ? ' ' : *c, out);
	fprintf(out, "-%d\n", region->group);
}

static void write_threads(FILE *out, size_t index, const struct pmg_marked_region *region,
			  size_t n_lines)
{
	static const struct pmg_marked_thread absent = { .cpu = -1 };

	for (size_t i = 0; i < n_lines; i++) {
		const struct pmg_marked_thread *thread =
			i < region->n_threads ? &region->threads[i] : &absent;

		fprintf(out, "%zu %d %d %" PRIu64 " %.9g %zu", index, region->group, thread->cpu,
			thread->calls, thread->seconds, region->n_events);
		for (size_t event = 0; event < region->n_events; event++)
			fprintf(out, " %.17g", thread->values ? thread->values[event] : 0);
		fputc('\n', out);
	}
}

int pmg_marker_file_write(const struct pmg_marker_file *file, const char *path)
{
	locale_t before PMG_CLEANUP(leave_c_locale) = enter_c_locale();
	size_t most_threads = 0;

	if (!before)
		return -ENOMEM;
	FILE *out = fopen(path, "we");
	if (!out)
		return -errno;
	for (size_t i = 0; i < file->n_regions; i++)
		if (file->regions[i].n_threads > most_threads)
			most_threads = file->regions[i].n_threads;

	fprintf(out, "%zu %zu %zu\n", most_threads, file->n_regions, file->n_groups);
	for (size_t i = 0; i < file->n_regions; i++)
		write_tag(out, i, &file->regions[i]);
	for (size_t i = 0; i < file->n_regions; i++)
		write_threads(out, i, &file->regions[i], most_threads);

	bool has_failed = ferror(out);
	return fclose(out) != 0 || has_failed ? -EIO : 0;
}
