// One quantity over the ranks, or over each node's CPUs or sockets. It is a canvas, for 100,000 cells.
// A view has `spots` in reading order, with null for padding, and `period` of them make a node.

const MOST_MISSING = 100000;

function rankView(cellOf) {
	const spots = job.ranks.map((rank, index) => ({
		number: rank.number, label: rankName(index), row: rankName(index),
		where: `${job.hosts[rank.host].name}${rank.cpus && (/[-,]/.test(rank.cpus) ? ", CPUs " : ", CPU ")}${rank.cpus}`,
		cell: rank.unmeasured ? absent(rank.unmeasured) : cellOf(index),
	}));
	if (job.missing.reduce((n, [first, last]) => n + last - first + 1, 0) <= MOST_MISSING)
		for (const [first, last] of job.missing)
			for (let n = first; n <= last; n++)
				spots.push({ number: n, label: `rank ${n}`, row: `rank ${n}`, cell: absent("its result is missing") });
	const period = job.hosts.length > 1 ? greatest(job.hosts.map(host => host.ranks)) : 1;
	return { noun: "rank", period, spots: spots.sort((a, b) => a.number - b.number) };
}

function partView(column) {
	const noun = scopeName(column.scope), period = Math.max(1, greatest(column.parts.map(part => part.cells.length)));
	const spots = column.parts.flatMap(({ ids, cells }, index) => {
		const host = job.hosts[index].name, own = job.ids[ids];
		const row = cells.map((packed, i) => ({ label: `${noun} ${own[i]}`, row: host, where: host, cell: unpack(packed) }));
		if (!row.length)
			row.push({ label: host, row: host, cell: absent("nothing was measured on this node") });
		return row.concat(Array(period - row.length).fill(null));
	});
	return { noun, period: job.hosts.length > 1 ? period : 1, spots, byHost: job.hosts.length > 1 };
}

// The quantities to choose from, each with its views by name.
function heatChoices() {
	const isParallel = job.ranks.length > 1 || job.missing.length > 0;
	const ofColumn = column => ({
		name: title(column) + (hasGroups ? ` · ${column.group}` : ""), unit: column.unit, column,
		views: [
			isParallel && ["By rank", () => rankView(index => unpack(column.ranks[index]))],
			column.parts.some(part => part.cells.length) && [`By ${scopeName(column.scope)}`, () => partView(column)],
		].filter(Boolean),
	});
	const ofTime = (name, timeOf) => ({ name, unit: "s", views: [["By rank", () => rankView(timeOf)]] });
	const ofRegion = region => ofTime(`Time in ${regionName(region)}`,
		index => (region.visits[index] === null ? absent("no pair of it was counted in the region") : unpack(region.visits[index])));
	const columns = byInterest(job.columns.filter(column => column.parts)).map(ofColumn).filter(choice => choice.views.length);
	const isTelling = ({ column }) => (isParallel || column.scope === "cpu") && column.parts.some(part => part.cells.some(packed => unpack(packed).value !== null));
	const first = Math.max(columns.findIndex(isTelling), 0);
	const times = isParallel ? [ofTime("Time [s]", index => unpack(job.ranks[index].seconds)),
		...job.regions.filter(region => region.visits).map(ofRegion)] : [];
	return [...columns.splice(first, 1), ...columns, ...times];
}

// The fewest columns with which the map stays low. Rows hold whole nodes where those fit.
function heatLayout({ spots, period }, width) {
	const LEAST = 3, n = spots.length, height = n > 2048 ? 440 : 320, most = Math.max(1, Math.floor(width / LEAST));
	const step = period <= most ? period : Math.ceil(period / Math.ceil(period / most));
	const rowHeight = columns => Math.max(LEAST, Math.min(52, Math.floor(width / columns), Math.floor(height / Math.ceil(n / columns))));
	let columns = period > 1 ? step : Math.min(n, 2 ** Math.floor(Math.log2(Math.max(width / 100, 1))));
	while (width / columns > 4 * rowHeight(columns) && columns < n && Math.ceil(n / columns) > 16) {
		const wider = period > 8 ? columns + step : 2 * columns;
		if (wider > most)
			break;
		columns = wider;
	}
	return { columns, rows: Math.ceil(n / columns), w: width / columns, h: rowHeight(columns) };
}

const themed = name => getComputedStyle(document.documentElement).getPropertyValue(name).trim();

// The theme's ramp as a function from 0..1 to [red, green, blue].
function ramp() {
	const stops = themed("--ramp").split(/\s+/).map(hex => [1, 3, 5].map(i => parseInt(hex.slice(i, i + 2), 16)));
	return share => {
		const at = share * (stops.length - 1), i = Math.min(Math.floor(at), stops.length - 2);
		return stops[i].map((part, k) => Math.round(part + (stops[i + 1][k] - part) * (at - i)));
	};
}

function hatching(context) {
	const tile = html("canvas", { width: 5, height: 5 }), pen = tile.getContext("2d");
	pen.fillStyle = themed("--hatch");
	for (let i = 0; i < 5; i++)
		pen.fillRect(i, 4 - i, 1, 1);
	return context.createPattern(tile, "repeat");
}

// The ends of the ramp. Noise must not look like imbalance, so a few values are shown from 0, and
// many over at least a tenth of the greatest.
function heatScale(values) {
	const FEW = 16, high = greatest(values);
	const low = Math.min(least(values), values.length <= FEW ? 0 : high - 0.1 * Math.abs(high));
	return { low, high: high > low ? high : low + 1 };
}

function paintSpot(pen, spot, [x, y, w, h], look) {
	const { cell } = spot, rgb = cell.value === null ? null : look.ramp((cell.value - look.low) / (look.high - look.low));
	const hasText = w >= 76 && h >= 38;
	pen.fillStyle = rgb ? `rgb(${rgb})` : look.hatching;
	pen.globalAlpha = !rgb && hasText ? 0.45 : 1;
	pen.fillRect(x, y, w, h);
	pen.globalAlpha = 1;
	pen.fillStyle = !rgb ? look.ink : 0.3 * rgb[0] + 0.59 * rgb[1] + 0.11 * rgb[2] > 128 ? "#10151c" : "#fff";
	if (hasText) {
		pen.font = "11px system-ui, sans-serif";
		pen.fillText(spot.label, x + w / 2, y + h / 2 - 5, w - 6);
		pen.font = "600 13px system-ui, sans-serif";
		pen.fillText(rgb ? tilde(cell) + quantity(cell.value, look.unit) : cell.status, x + w / 2, y + h / 2 + 12, w - 6);
	} else if (cell.status === "scaled") {
		const dot = Math.max(1, Math.round(Math.min(w, h) / 6));
		pen.fillRect(Math.round(x + (w - dot) / 2), Math.round(y + (h - dot) / 2), dot, dot);
	}
}

function drawHeat(view, scale, unit, fullWidth) {
	const { spots } = view, left = view.byHost || spots.length > 32 ? 72 : 0;
	const { columns, rows, w, h } = heatLayout(view, fullWidth - left), height = rows * h + 8, gap = Math.min(w, h) >= 20 ? 2 : Math.min(w, h) >= 7 ? 1 : 0;
	const canvas = html("canvas", {
		width: Math.round(fullWidth * devicePixelRatio), height: Math.round(height * devicePixelRatio), style: `width:${fullWidth}px`,
		role: "img", "aria-label": `Heat map of ${counted(spots.filter(Boolean).length, view.noun)}`,
	});
	const pen = canvas.getContext("2d"), look = { ...scale, unit, ramp: ramp(), hatching: hatching(pen), ink: themed("--ink") };
	const edge = column => Math.round(left + column * w);
	pen.scale(devicePixelRatio, devicePixelRatio);
	pen.textAlign = "center";
	spots.forEach((spot, i) => {
		const column = i % columns, endsNode = view.period > 4 && column + 1 < columns && (column + 1) % view.period === 0;
		if (spot)
			paintSpot(pen, spot, [edge(column), 4 + Math.floor(i / columns) * h, edge(column + 1) - edge(column) - gap - endsNode, h - gap], look);
	});
	Object.assign(pen, { textAlign: "right", font: "11px system-ui, sans-serif", fillStyle: themed("--faint") });
	for (let row = 0; left && row < rows; row += h >= 14 ? 1 : Math.ceil(32 / h))
		if (spots[row * columns])
			pen.fillText(shorten(spots[row * columns].row, 12), left - 6, 8 + row * h + h / 2, left - 6);
	return withTip(canvas, (x, y) => {
		const spot = x >= left && y >= 4 && spots[Math.floor((y - 4) / h) * columns + Math.min(Math.floor((x - left) / w), columns - 1)];
		return spot && `${spotName(spot)}\n${describe(spot.cell, unit)}`;
	});
}

const spotName = spot => spot.label + (spot.where ? ` (${spot.where})` : "");

function heatmap(view, unit) {
	const spots = view.spots.filter(Boolean), cells = spots.map(spot => spot.cell);
	const sorted = spots.filter(spot => spot.cell.value !== null).sort((a, b) => a.cell.value - b.cell.value);
	const scale = heatScale(sorted.map(spot => spot.cell.value));
	const extreme = (word, spot) => `${word}: ${tilde(spot.cell)}${quantity(spot.cell.value, unit)}, ${spotName(spot)}.`;
	const gradient = () => html("span", {}, quantity(scale.low, unit),
		html("i", { class: "ramp", style: `background:linear-gradient(90deg,${themed("--ramp").split(/\s+/)})` }), quantity(scale.high, unit));
	return [
		figure(width => html("div", { class: "stack" }, drawHeat(view, scale, unit, width),
			html("div", { class: "legend" }, sorted.length && gradient(), sorted.length < spots.length && absentKey(),
				cells.some(tilde) && html("span", {}, "~ or a dot: scaled")))),
		sorted.length > 2 && faint(named(`${extreme("Least", sorted[0])} ${extreme("Greatest", sorted[sorted.length - 1])}`)),
		tally(cells, view.noun),
	];
}

function heatmapSection(controls) {
	const choices = heatChoices(), body = html("div", { class: "stack" }), views = html("span", {});
	if (!choices.length)
		return lacking("measure with the daemon, or report on several ranks' files together.");
	const choose = index => {
		const { views: offered, unit, column } = choices[index];
		const show = i => replace(body, heatmap(offered[i][1](), unit),
			column && offered[i][0] === "By rank" && !["cpu", "command"].includes(column.scope) &&
			faint(`Each rank shows the value of its whole ${scopeName(column.scope)}, so these do not add up.`));
		replace(views, offered.length > 1 && menu("View", offered.map(([name]) => name), show));
		views.hidden = offered.length < 2;
		show(0);
	};
	controls.append(menu("Quantity", choices.map(choice => choice.name), choose), views);
	choose(0);
	return [body, job.left_out && faint(`To keep the page small, ${number(job.left_out)} more are not in the menu.`)];
}
