// A small chart for each quantity, with a line for each timeline. A step is as wide as its interval.
// A timeline's `edges` are the [start, end] of its steps; a series has `cells`, and `lows` and `highs` where steps join samples.

const lineName = line => `${rankName(line.rank)} (${job.hosts[job.ranks[line.rank].host].name})`;

// All lines share one clock, which starts with the earliest.
const firstStart = least(job.timelines.map(line => line.started));
for (const line of job.timelines)
	line.edges = line.edges.map(edge => edge.map(seconds => seconds + (line.started - firstStart)));

// These grow with the length of a sample, so a late or a last one stands out.
const isAmount = chart => !chart.is_metric || ["J", "GBytes", "GFLOP", "s"].includes(chart.unit);

function traces(line, series, paint, x, y, box) {
	const paths = { ok: "", scaled: "" };
	let area = "", band = "", gaps = "", before = null;
	line.edges.forEach(([start, end], i) => {
		const cell = series.cells[i], [from, to] = [x(start).toFixed(1), x(end).toFixed(1)];
		if (cell.value === null) {
			gaps += `M${from} ${box.top}H${Math.max(to, Number(from) + 1)}V${box.bottom}H${from}z`;
			before = null;
			return;
		}
		const level = y(cell.value).toFixed(1), joins = before && before.to === from;
		const move = !joins ? `M${from} ${level}` : before.status === cell.status ? "" : `M${from} ${before.level}`;
		paths[cell.status] += `${move}V${level}H${to}`;
		area += `M${from} ${y(0)}V${level}H${to}V${y(0)}z`;
		if (series.lows)
			band += `M${from} ${y(series.lows[i])}V${y(series.highs[i])}H${to}V${y(series.lows[i])}z`;
		before = { to, level, status: cell.status };
	});
	return [
		gaps && svg("path", { class: "gap", d: gaps, fill: "url(#hatch)" }),
		(band || job.timelines.length === 1) && svg("path", { d: band || area, style: `fill:${paint};opacity:${band ? 0.25 : 0.12}` }),
		svg("path", { class: "trace", d: paths.ok, style: `stroke:${paint}` }),
		paths.scaled && svg("path", { class: "trace estimate", d: paths.scaled, style: `stroke:${paint}` }),
	];
}

function drawChart(chart, width) {
	const height = 124, box = { left: 40, right: width - 14, top: 8, bottom: height - 20 };
	const values = chart.lines.flatMap(({ series }) =>
		[series.cells.map(cell => cell.value), series.lows || [], series.highs || []].flat()).filter(value => value !== null);
	const levels = ticks(Math.min(0, least(values)), Math.max(0, greatest(values)), 3), [low, high] = [levels[0], levels[levels.length - 1]];
	const end = greatest(job.timelines.flatMap(line => line.edges.slice(-1).map(edge => edge[1]))) || 1;
	const [clock, tick] = end > 7200 ? ["h", 3600] : end > 300 ? ["min", 60] : ["s", 1], unit = unitFor(chart.unit, greatest([0, ...values.map(Math.abs)]));
	// A unit with no larger one, such as ns, can have long labels.
	box.left = Math.max(box.left, 8 + 7 * greatest(levels.map(value => COMPACT.format(value / unit.divisor).length)));
	const x = seconds => box.left + (seconds / end) * (box.right - box.left);
	const y = value => box.bottom - ((value - low) / (high - low)) * (box.bottom - box.top);
	const cursor = svg("path", { style: "stroke:var(--faint)" });
	const drawing = svg("svg", { width, height, role: "img", "aria-label": `${chart.name} over time` },
		values.length && levels.map(value => [svg("path", { class: "grid", d: `M${box.left} ${y(value)}H${box.right}` }),
			svg("text", { x: box.left - 6, y: y(value) + 4, "text-anchor": "end" }, COMPACT.format(value / unit.divisor))]),
		ticks(0, end / tick, width / 70).filter(value => value * tick <= end).map(value =>
			svg("text", { x: x(value * tick), y: height - 4, "text-anchor": "middle" }, `${number(value)} ${clock}`)),
		chart.lines.map(({ line, series, paint }) => traces(line, series, paint, x, y, box)), cursor);
	drawing.addEventListener("pointerleave", () => cursor.removeAttribute("d"));
	withTip(drawing, px => {
		const seconds = ((px - box.left) / (box.right - box.left)) * end;
		const lines = chart.lines.map(({ line, series }) => {
			const i = line.edges.findIndex(([start, stop]) => seconds >= start && seconds <= stop);
			return i >= 0 && (chart.lines.length > 1 ? `${lineName(line)}: ` : "") + describe(series.cells[i], chart.unit);
		}).filter(Boolean);
		cursor.setAttribute("d", lines.length ? `M${px} ${box.top}V${box.bottom}` : "");
		return lines.length && [`${number(seconds)} s`, ...lines].join("\n");
	});
	return html("div", {}, html("h3", {}, named(chart.name), html("span", { class: "faint" },
		` ${unit.name}${isAmount(chart) ? " in each sample" : ""}${hasGroups ? ` · ${chart.group}` : ""}`)), drawing);
}

// The series of all timelines, joined by group and name.
function charts() {
	const found = new Map();
	job.timelines.forEach((line, index) => {
		for (const series of line.series) {
			const { group, name, unit, is_metric } = series, id = JSON.stringify([group, name, unit]);
			if (!found.has(id))
				found.set(id, { group, name, unit, is_metric, lines: [] });
			found.get(id).lines.push({ line, paint: colour(index), series: { ...series, cells: series.cells.map(unpack) } });
		}
	});
	return byInterest([...found.values()]);
}

function timelineSection(controls) {
	const FIRST = 6, all = charts(), body = html("div", { class: job.timelines.length > 2 ? "charts several" : "charts" });
	if (!all.length)
		return lacking("measure with ", code("pmugate stat -t 100ms --format json"), ", and report on that file.");
	const show = n => replace(body, all.slice(0, n).map(chart => html("div", {}, figure(width => drawChart(chart, width)),
		tally(chart.lines.flatMap(({ series }) => series.cells).filter(cell => cell.status !== "ok"), "step"))));
	const cells = all.flatMap(chart => chart.lines.flatMap(({ series }) => series.cells));
	if (all.length > FIRST)
		controls.append(menu("Charts", [`First ${FIRST} charts`, `All ${all.length} charts`], i => show(i ? all.length : FIRST)));
	show(FIRST);
	return [
		body,
		html("div", { class: "legend" },
			job.timelines.length > 1 && job.timelines.map((line, index) => key(colour(index), lineName(line))),
			cells.some(cell => cell.value === null) && absentKey(), cells.some(tilde) && html("span", {}, "dashed: scaled"),
			job.timelines.some(line => line.joined > 1) &&
			html("span", {}, `A step is the mean of up to ${number(greatest(job.timelines.map(line => line.joined)))} samples, and the band their range.`),
			job.timelines_left_out && html("span", {}, `${counted(job.timelines_left_out, "more timeline")} not drawn.`),
			job.timelines[0].left_out && html("span", {}, `${counted(job.timelines[0].left_out, "more value")} not drawn.`),
			[...new Set(cells.map(cell => cell.note))].filter(Boolean).slice(0, 6).map(note => named(`Note: ${note}`))),
		svg("svg", { width: 0, height: 0, style: "position:absolute" },
			svg("pattern", { id: "hatch", width: 5, height: 5, patternUnits: "userSpaceOnUse", patternTransform: "rotate(45)" },
				svg("path", { d: "M1 0V5", style: "stroke:var(--hatch)" }))),
	];
}
