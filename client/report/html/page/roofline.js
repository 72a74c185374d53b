// Operations a second over operations a byte, on logarithmic axes. Rates are in MFLOP/s and MBytes/s.

// The columns that give a point. Without an intensity, it is the rate over the bandwidth.
function rooflineColumns() {
	const rates = metrics.filter(column => /^(DP|SP|FP)$/.test(column.name) && column.unit === "MFLOP/s");
	const intensityOf = rate => metrics.find(column => column.group === rate.group && column.name === "Operational intensity");
	const bandwidth = metrics.find(column => column.name === "Memory bandwidth" && column.unit === "MBytes/s");
	const both = rates.filter(intensityOf).map(rate => ({ rate, intensity: intensityOf(rate) }));
	// A summary's intensity is of both precisions together. The roof is that of the more frequent one.
	if (job.verdict && both.length === 2) {
		const [more, less] = both.sort((a, b) => totalOf(job, b.rate).value - totalOf(job, a.rate).value);
		return [{ ...more, otherRate: less.rate }];
	}
	return both.length || !bandwidth ? both : rates.map(rate => ({ rate, bandwidth }));
}

function rooflinePoint(owner, index, columns) {
	const rate = totalOf(owner, columns.rate), other = totalOf(owner, columns.intensity || columns.bandwidth);
	const point = { name: index ? regionName(owner) : "Whole run", paint: index ? colour(index - 1) : "var(--ink)", isWhole: !index };
	const extra = columns.otherRate ? totalOf(owner, columns.otherRate) : { value: 0 };
	const missing = [rate, other, extra].find(cell => cell.value === null);
	if (missing)
		return { ...point, why: caveat(missing) };
	rate.value += extra.value;
	const x = columns.intensity ? other.value : rate.value / other.value;
	if (!(rate.value > 0 && x > 0 && x < Infinity))
		return { ...point, why: rate.value > 0 ? "no memory traffic" : "no floating-point operations" };
	return { ...point, x, y: rate.value, isEstimate: Boolean(tilde(rate) || tilde(other)), cells: [rate, other] };
}

// Each has a `value` of 0 if it is unknown.
function ceilings(rate) {
	const { flops, bandwidth } = job.ceilings;
	return { flops: (rate.name === "SP" && flops.single) || flops, bandwidth };
}

const isNominal = ceiling => ceiling.origin && !ceiling.is_measured;

function kindOf(ceiling) {
	if (ceiling.is_measured)
		return "measured";
	return ceiling.origin ? "nominal" : "given";
}

function shareOfRoof(point, roof) {
	const limit = Math.min(roof.flops.value, roof.bandwidth.value * point.x);
	return limit ? `${point.isEstimate ? "~" : ""}${percent(point.y / limit)} of its roof` : "";
}

const ceilingText = (ceiling, unit) => `${quantity(ceiling.value, unit)}, ${kindOf(ceiling)}`;

function logAxis(values, from, to) {
	const low = Math.floor(Math.log10(least(values)) - 0.15), high = Math.ceil(Math.log10(greatest(values)) + 0.15);
	const step = Math.ceil((high - low) / 7), marks = [];
	for (let power = low; power <= high; power += step)
		marks.push(10 ** power);
	return { low: 10 ** low, high: 10 ** high, marks, at: value => from + ((Math.log10(value) - low) / (high - low)) * (to - from) };
}

function roofs({ flops, bandwidth }, x, y) {
	const top = flops.value || y.high, ridge = bandwidth.value ? Math.min(top / bandwidth.value, x.high) : x.low;
	const line = (ceiling, x1, y1, x2, y2) =>
		svg("path", { class: isNominal(ceiling) ? "roof nominal" : "roof", d: `M${x1} ${y1}L${x2} ${y2}` });
	const parts = [];
	if (bandwidth.value) {
		const start = Math.max(x.low, y.low / bandwidth.value);
		const [x1, y1, x2, y2] = [x.at(start), y.at(start * bandwidth.value), x.at(ridge), y.at(ridge * bandwidth.value)];
		const turn = `translate(${(x1 + 2 * x2) / 3} ${(y1 + 2 * y2) / 3}) rotate(${(Math.atan2(y2 - y1, x2 - x1) * 180) / Math.PI})`;
		parts.push(line(bandwidth, x1, y1, x2, y2),
			svg("text", { transform: turn, y: -8, "text-anchor": "middle" }, ceilingText(bandwidth, "MBytes/s")));
	}
	if (flops.value)
		parts.push(line(flops, x.at(ridge), y.at(top), x.at(x.high), y.at(top)),
			svg("text", { x: x.at(x.high), y: y.at(top) - 7, "text-anchor": "end" }, ceilingText(flops, "MFLOP/s")));
	return parts;
}

// Puts a label beside its point where nothing is yet, or nowhere. `taken` holds [left, top, right, bottom].
function placeLabel(text, px, py, taken, bounds) {
	const width = 7 * text.length;
	for (const [dx, dy] of [[10, 0], [6, 15], [-10 - width, 0], [6, -15], [-6 - width, 15], [-6 - width, -15]]) {
		const box = [px + dx, py + dy - 7, px + dx + width, py + dy + 7];
		const overlaps = other => box[0] < other[2] && other[0] < box[2] && box[1] < other[3] && other[1] < box[3];
		if (box[0] >= bounds[0] && box[2] <= bounds[1] && !taken.some(overlaps)) {
			taken.push(box);
			return svg("text", { class: "label", x: dx < 0 ? box[2] : box[0], y: py + dy + 4, "text-anchor": dx < 0 ? "end" : "start" }, text);
		}
	}
	return null;
}

function pointMark(point, px, py, roof) {
	const style = `stroke:${point.paint};stroke-width:2;fill:${point.isEstimate ? "var(--card)" : point.paint}`;
	const about = point.isEstimate ? "~" : "";
	const lines = [point.name, `${about}${quantity(point.y, "MFLOP/s")} at ${about}${number(point.x)} FLOP/Byte`,
		shareOfRoof(point, roof), ...new Set(point.cells.map(caveat))];
	const mark = point.isWhole ? svg("path", { class: "point", style, d: `M${px} ${py - 6}l6 6l-6 6l-6 -6z` })
		: svg("circle", { class: "point", style, cx: px, cy: py, r: 5 });
	return withTip(mark, () => lines.filter(Boolean).join("\n"));
}

function drawRoofline(points, roof, width) {
	const MOST_LABELS = 30, height = Math.min(340, width), left = 48, right = width - 16, bottom = height - 36;
	const ridge = roof.flops.value && roof.bandwidth.value ? [roof.flops.value / roof.bandwidth.value] : [];
	const xs = points.map(point => point.x), x = logAxis([...xs, ...ridge, ...ridge.map(value => 3 * value)], left, right);
	const tops = [roof.flops.value, roof.bandwidth.value * least(xs)].filter(Boolean);
	const y = logAxis([...points.map(point => point.y), ...tops], bottom, 24), unit = unitFor("MFLOP/s", y.high / 100);
	const taken = points.map(point => [x.at(point.x) - 6, y.at(point.y) - 6, x.at(point.x) + 6, y.at(point.y) + 6]);
	const mark = value => (value < 1e-3 || value > 1e4 ? value.toExponential(0) : number(value));
	return svg("svg", { width, height, role: "img", "aria-label": "Roofline" },
		x.marks.map(value => [svg("path", { class: "grid", d: `M${x.at(value)} 24V${bottom}` }),
			svg("text", { x: x.at(value), y: bottom + 15, "text-anchor": "middle" }, mark(value))]),
		y.marks.map(value => [svg("path", { class: "grid", d: `M${left} ${y.at(value)}H${right}` }),
			svg("text", { x: left - 6, y: y.at(value) + 4, "text-anchor": "end" }, mark(value / unit.divisor))]),
		svg("text", { x: 0, y: 11 }, unit.name),
		svg("text", { x: (left + right) / 2, y: height - 3, "text-anchor": "middle" }, "Operational intensity [FLOP/Byte]"),
		roofs(roof, x, y),
		points.map(point => pointMark(point, x.at(point.x), y.at(point.y), roof)),
		points.slice(0, MOST_LABELS).map(point =>
			placeLabel((point.isEstimate ? "~" : "") + shorten(point.name, 22), x.at(point.x), y.at(point.y), taken, [left, width])));
}

function ceilingNote(ceiling, what, option) {
	if (ceiling.value && !isNominal(ceiling))
		return null;
	return html("li", {}, ceiling.value ? `Nominal ${what}, not measured: ${ceiling.origin}. ` : `The peak ${what} is unknown. `,
		"Measure it with ", code("pmugate peaks"), ", or give it with ", code(option), ".");
}

function roofline(columns) {
	const MOST_LISTED = 12, roof = ceilings(columns.rate);
	const all = [job, ...job.regions].map((owner, index) => rooflinePoint(owner, index, columns));
	const points = all.filter(point => !point.why), others = all.filter(point => point.why);
	return [
		points.length && figure(width => drawRoofline(points, roof, width)),
		points.length && html("div", { class: "legend" }, points.slice(0, MOST_LISTED).map(point =>
			key(point.paint, [shorten(point.name, 30), shareOfRoof(point, roof)].filter(Boolean).join(": ")))),
		others.length && html("ul", { class: "notes" },
			others.slice(0, MOST_LISTED).map(point => html("li", {}, html("span", { class: "absent" }, "not drawn"), " ", `${shorten(point.name, 40)}: ${point.why}`)),
			others.length > MOST_LISTED && html("li", {}, `and ${number(others.length - MOST_LISTED)} more`)),
		points.length && html("ul", { class: "notes" },
			ceilingNote(roof.flops, "rate", "--peak-gflops"), ceilingNote(roof.bandwidth, "bandwidth", "--peak-bandwidth"),
			points.some(point => point.y > Math.min(roof.flops.value || Infinity, roof.bandwidth.value * point.x || Infinity)) &&
			html("li", { class: "alarm" }, "A point lies above the roof, so that ceiling is too low for this machine."),
			points.some(point => point.isEstimate) && html("li", {}, "A hollow point is an estimate, from scaled counts."),
			[...new Set(points.flatMap(point => point.cells.map(cell => cell.note)))].filter(Boolean)
				.map(note => html("li", {}, "Note: ", named(note)))),
	];
}

function rooflineSection(controls) {
	const choices = rooflineColumns();
	if (!choices.length)
		return lacking("measure with ", code("pmugate summary"), " or ", code("pmugate stat -g MEM_DP"), ", and add ", code("-m"), " for a point for each region.");
	const body = html("div", { class: "stack" }, roofline(choices[0]));
	if (choices.length > 1)
		controls.append(menu("Group", choices.map(choice => choice.rate.group), i => replace(body, roofline(choices[i]))));
	return body;
}
