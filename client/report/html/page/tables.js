// The regions, and every total.

function rangeBar(spread, longest) {
	const share = value => (longest > 0 ? (100 * value) / longest : 0);
	return spread.n && html("div", { class: "track", title: `${number(spread.min)} to ${number(spread.max)} s` },
		html("i", { style: `width:${share(spread.max)}%;opacity:.35` }), html("i", { style: `width:${share(spread.mean)}%` }));
}

function regionRow(region, columns, longest, notes) {
	const time = region.seconds, isParallel = job.ranks.length > 1;
	const remarks = [
		region.migrated && `${counted(region.migrated, "pair")} left out because the thread changed CPU`,
		region.preempted && `${counted(region.preempted, "pair")} pre-empted`,
		region.preempted_is_unknown && "pairs may have been pre-empted unseen",
	];
	return [
		[named(regionName(region)), notes.mark(remarks.filter(Boolean).join("; "))],
		...(job.verdict ? [[region.verdict.bound, region.verdict.bound === "unknown" && notes.mark(region.verdict.finding)]] : []),
		number(region.calls),
		notes.show(time.n ? unpack(region.time) : absent("no pair was counted")),
		job.seconds > 0 && percent(region.time / job.seconds),
		rangeBar(time, longest),
		...(isParallel ? [number(time.n), time.n > 1 && [percent(time.imbalance), html("span", { class: "faint" }, ` ${rankName(time.max_rank)}`)]] : []),
		...columns.map(column => notes.show(totalOf(region, column),
			value => quantity(value, column.unit).replace(/ FLOP\/Byte$/, ""))),
	];
}

function regionsSection() {
	if (!job.regions.length)
		return lacking("mark them in the program, and measure with ", code("pmugate stat -m"), ".");
	const notes = new Notes(), columns = headlines(4), isParallel = job.ranks.length > 1;
	const regions = [...job.regions].sort((a, b) => b.time - a.time);
	const longest = greatest(regions.map(region => region.seconds.max));
	return [
		table(["Region", ...(job.verdict ? ["Bound by"] : []), "Calls", "Time [s]", "Share", "", ...(isParallel ? ["Ranks", "Imbalance"] : []), ...columns.map(column => column.name)],
			regions.map(region => regionRow(region, columns, longest, notes))),
		isParallel && faint("Time is that of the slowest node, in which any of its ranks was in the region. The bar is the average rank's, and the pale bar the slowest one's. Imbalance is how far that is above the average."),
		notes.list,
	];
}

function valuesTable(owner) {
	const notes = new Notes(), hasSpread = owner === job && job.ranks.length > 1;
	const spreadCells = ({ n, min, mean, max, imbalance, is_estimate }) =>
		(n ? [...[min, mean, max].map(value => number(value)), percent(imbalance)].map(text => (is_estimate ? "~" : "") + text)
			: ["", "", "", ""]);
	const row = column => [
		[named(title(column)), hasGroups && html("span", { class: "faint" }, ` ${column.group}`)],
		notes.show(totalOf(owner, column)), ...(hasSpread ? spreadCells(column.spread) : []),
	];
	const part = (head, columns) => columns.length &&
		table([head, "Total", ...(hasSpread ? ["Least rank", "Mean", "Greatest", "Imbalance"] : [])], columns.map(row));
	return [part("Metric", job.columns.filter(column => column.is_metric)),
		part("Event", job.columns.filter(column => !column.is_metric)), notes.list];
}

// A menu of the whole run and each region, if there is any, above what `draw` makes of the choice.
function forEachRegion(controls, draw) {
	const owners = [job, ...job.regions], body = html("div", { class: "stack" }, draw(job));
	if (job.regions.length)
		controls.append(menu("Region", ["Whole run", ...job.regions.map(regionName)], i => replace(body, draw(owners[i]))));
	return body;
}

const valuesSection = controls => forEachRegion(controls, valuesTable);
