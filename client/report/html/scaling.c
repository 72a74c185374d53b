/* A study as a page: a row for each run, a chart for each quantity, and all values in a table. */
#include <math.h>

#include "client/report/html/markup.h"
#include "client/report/study.h"
#include "client/report/words.h"

/* A chart's size, and the edges of its plot. */
enum {
	WIDTH = 380,
	HEIGHT = 190,
	LEFT = 58,
	RIGHT = 366,
	TOP = 10,
	BOTTOM = 152,
	LABEL_ROOM = 26,
};

#define MOST_CHARTS 24

struct chart {
	struct pmg_markup *markup;
	const struct pmg_study *study;
	bool is_by_cpus; /* if not, the runs stand side by side at even distances */
	double low, high, step;
};

/* Whether the runs all have different numbers of CPUs, so that those can be the axis. */
static bool scales(const struct pmg_study *study)
{
	for (size_t i = 0; i < study->n_runs; i++)
		if (study->runs[i].n_cpus <= (i ? study->runs[i - 1].n_cpus : 0))
			return false;
	return study->n_runs > 1;
}

static double x_of(const struct chart *chart, size_t index)
{
	const struct pmg_study *study = chart->study;
	double share = ((double)index + 0.5) / (double)study->n_runs;

	if (chart->is_by_cpus)
		share = (double)study->runs[index].n_cpus /
			(double)study->runs[study->n_runs - 1].n_cpus;
	return LEFT + share * (RIGHT - LEFT);
}

static double y_of(const struct chart *chart, double value)
{
	return BOTTOM - (value - chart->low) / (chart->high - chart->low) * (BOTTOM - TOP);
}

/* The axis has 0 on it, and at most five steps of 1, 2 or 5 times a power of ten. */
static void fit_axis(struct chart *chart, double least, double most)
{
	double range = most > least ? most - least : 1;

	chart->step = pow(10, floor(log10(range / 5)));
	if (range / chart->step > 25)
		chart->step *= 10;
	else if (range / chart->step > 10)
		chart->step *= 5;
	else if (range / chart->step > 5)
		chart->step *= 2;
	chart->low = floor(least / chart->step) * chart->step;
	chart->high = ceil((least + range) / chart->step) * chart->step;
}

static void draw_axes(const struct chart *chart)
{
	const struct pmg_study *study = chart->study;
	FILE *out = chart->markup->out;
	long n_steps = lround((chart->high - chart->low) / chart->step);
	double last_label = -INFINITY;

	for (long i = 0; i <= n_steps; i++) {
		double value = chart->low + (double)i * chart->step, y = y_of(chart, value);

		fprintf(out,
			"<path class=grid d=\"M%d %.1fH%d\"/>"
			"<text x=%d y=%.1f text-anchor=end>%g</text>",
			LEFT, y, RIGHT, LEFT - 6, y + 4, value);
	}
	for (size_t i = 0; i < study->n_runs; i++) {
		if (x_of(chart, i) - last_label < LABEL_ROOM)
			continue;
		last_label = x_of(chart, i);
		fprintf(out, "<text x=%.1f y=%d text-anchor=middle>%zu</text>", last_label,
			BOTTOM + 16, chart->is_by_cpus ? study->runs[i].n_cpus : i + 1);
	}
	fprintf(out, "<text x=%d y=%d text-anchor=middle>%s</text>\n", (LEFT + RIGHT) / 2,
		HEIGHT - 4, chart->is_by_cpus ? "CPUs" : "Row");
}

/* A run without a number leaves a gap in the line, and an estimate is a hollow dot. */
static void draw_values(const struct chart *chart, const struct pmg_number *values)
{
	FILE *out = chart->markup->out;

	for (size_t i = 1; chart->is_by_cpus && i < chart->study->n_runs; i++)
		if (pmg_has_number(&values[i - 1]) && pmg_has_number(&values[i]))
			fprintf(out, "<path class=line d=\"M%.1f %.1fL%.1f %.1f\"/>",
				x_of(chart, i - 1), y_of(chart, values[i - 1].value),
				x_of(chart, i), y_of(chart, values[i].value));
	for (size_t i = 0; i < chart->study->n_runs; i++)
		if (pmg_has_number(&values[i]))
			fprintf(out,
				"<circle class=\"dot%s\" cx=%.1f cy=%.1f r=3.5><title>%g</title></circle>",
				values[i].status == PMG_SCALED ? " hollow" : "", x_of(chart, i),
				y_of(chart, values[i].value), values[i].value);
}

/* With @has_ideal, a dashed line shows a speed-up that keeps step with the CPUs. */
static void draw_chart(struct chart chart, const struct pmg_study_quantity *quantity,
		       bool has_ideal)
{
	const struct pmg_study *study = chart.study;
	FILE *out = chart.markup->out;
	size_t last = study->n_runs - 1, n_numbers = 0;
	double ideal =
		has_ideal ? (double)study->runs[last].n_cpus / (double)study->base->n_cpus : 0;
	double least = 0, most = ideal;

	for (size_t i = 0; i < study->n_runs; i++) {
		if (!pmg_has_number(&quantity->values[i]))
			continue;
		least = fmin(least, quantity->values[i].value);
		most = fmax(most, quantity->values[i].value);
		n_numbers++;
	}
	if (!n_numbers || !isnormal(most - least))
		return;

	fit_axis(&chart, least, most);
	fputs("<div><h3>", out);
	pmg_markup_name(chart.markup, quantity->name, quantity->unit);
	fprintf(out, "</h3><svg viewBox=\"0 0 %d %d\" width=%d role=img>", WIDTH, HEIGHT, WIDTH);
	draw_axes(&chart);
	if (has_ideal)
		fprintf(out, "<path class=ideal d=\"M%d %dL%d %.1f\"/>", LEFT, BOTTOM, RIGHT,
			y_of(&chart, ideal));
	draw_values(&chart, quantity->values);
	fputs("</svg></div>\n", out);
}

static struct pmg_number number_or_none(double value)
{
	return isfinite(value) ? pmg_number_exact(value)
			       : pmg_number_missing(PMG_UNAVAILABLE, PMG_FAULT_NONE, "");
}

static void put_charts(struct pmg_markup *markup, const struct pmg_study *study)
{
	const struct chart chart = { markup, study, scales(study) };
	bool has_ideal = chart.is_by_cpus && study->base;
	struct pmg_study_quantity speedup = { "Speed-up", has_ideal ? "dashed: ideal" : "" };
	struct pmg_study_quantity time = { "Time", "s" };

	if (!PMG_ARENA_ARRAY(&markup->page.arena, speedup.values, study->n_runs) ||
	    !PMG_ARENA_ARRAY(&markup->page.arena, time.values, study->n_runs))
		return;
	for (size_t i = 0; i < study->n_runs; i++) {
		speedup.values[i] = number_or_none(study->runs[i].speedup);
		time.values[i] = pmg_number_exact(study->runs[i].result->run.seconds);
	}

	fputs("<section>\n<div class=charts>\n", markup->out);
	draw_chart(chart, &speedup, has_ideal);
	draw_chart(chart, &time, false);
	for (size_t q = 0; q < study->n_quantities && q < MOST_CHARTS; q++)
		draw_chart(chart, &study->quantities[q], false);
	fputs("</div>\n</section>\n", markup->out);
}

static void put_run(struct pmg_markup *markup, const struct pmg_study_run *run, size_t index)
{
	FILE *out = markup->out;
	char seconds[PMG_NUMBER_SIZE];

	fprintf(out, "<tr><td><span class=faint>%zu</span> ", index + 1);
	pmg_markup_text(markup, run->name);
	fputs("<td>", out);
	if (run->n_cpus)
		fprintf(out, "%zu", run->n_cpus);
	fprintf(out, "<td>%s", pmg_format_real(run->result->run.seconds, seconds));
	pmg_markup_deviation(markup, &run->time);
	fputs("<td>", out);
	if (isfinite(run->speedup))
		fprintf(out, "%.2f", run->speedup);
	else if (pmg_study_has_failed(run))
		fprintf(out, "<span class=alarm>exit status %d</span>", run->result->exit_status);
	fputs("<td>", out);
	if (isfinite(run->efficiency))
		fprintf(out, "%.0f%%", 100 * run->efficiency);
	fputc('\n', out);
}

static void put_values(struct pmg_markup *markup, const struct pmg_study *study)
{
	FILE *out = markup->out;

	fputs("<section>\n<h2>Totals</h2>\n<div class=wide><table>\n<tr><th>", out);
	for (size_t i = 0; i < study->n_runs; i++)
		pmg_markup_element(markup, "th", study->runs[i].name);
	for (size_t q = 0; q < study->n_quantities; q++) {
		fputs("\n<tr><td>", out);
		pmg_markup_name(markup, study->quantities[q].name, study->quantities[q].unit);
		for (size_t i = 0; i < study->n_runs; i++) {
			fputs("<td>", out);
			pmg_markup_number(markup, &study->quantities[q].values[i]);
		}
	}
	fputs("</table></div>\n", out);
	pmg_markup_remarks(markup);
	fputs("</section>\n", out);
}

static void put_header(struct pmg_markup *markup, const struct pmg_study *study)
{
	const struct pmg_study_run *last = &study->runs[study->n_runs - 1];
	bool has_simulated = false;

	pmg_markup_begin(markup, scales(study) ? "Scaling study" : "Runs");
	if (scales(study) && isfinite(last->efficiency) && last != study->base)
		fprintf(markup->out,
			"<p class=lead>From %zu to %zu CPUs the speed-up is %.2f, which is %.0f%% of "
			"the ideal.</p>\n",
			study->base->n_cpus, last->n_cpus, last->speedup, 100 * last->efficiency);
	pmg_markup_element(markup, "p class=faint", last->result->brand);
	for (size_t i = 0; i < study->n_runs; i++) {
		has_simulated |= pmg_result_is_simulated(study->runs[i].result);
		pmg_markup_warnings(markup, study->runs[i].name, study->runs[i].result);
	}
	if (has_simulated)
		pmg_markup_element(markup, "p class=caution",
				   "These numbers are SIMULATED, not measured on hardware.");
	fputs("</header>\n<main>\n", markup->out);
}

int pmg_study_html(FILE *out, const struct pmg_study *study)
{
	struct pmg_markup markup = { out };

	put_header(&markup, study);
	fputs("<section>\n<div class=wide><table>\n"
	      "<tr><th>Run<th>CPUs<th>Time [s]<th>Speed-up<th>Efficiency\n",
	      out);
	for (size_t i = 0; i < study->n_runs; i++)
		put_run(&markup, &study->runs[i], i);
	fputs("</table></div>\n</section>\n", out);
	put_charts(&markup, study);
	put_values(&markup, study);
	return pmg_markup_end(&markup);
}
