// The top-down tree. Its nodes come depth first.

// A summary has level 1 with the main causes below it or, beside regions, perhaps only those causes.
const SUMMARY_LEVELS = [["Frontend_Bound", 1], ["Fetch stalls", 2], ["Bad_Speculation", 1], ["Mispredict cost", 2], ["Backend_Bound", 1],
	["DRAM stalls", 2], ["Cache stalls", 2], ["Core_Bound", 2], ["Retiring", 1], ["SMT_Contention", 1]];

function summaryNodes() {
	const counted = SUMMARY_LEVELS.flatMap(([name, level]) =>
		metrics.filter(column => column.name === name && column.unit === "%").map(column => ({ ...column, level })));
	return counted.filter(node => node.level === 1).length >= 4 ? counted
		: counted.filter(node => node.level === 2).map(node => ({ ...node, level: 1, isLoose: true }));
}

const nodes = job.verdict ? summaryNodes() : job.columns.filter(column => column.level);
const isInRange = cell => cell.value !== null && cell.value >= -5 && cell.value <= 105;

function nodeRow(column, cell, paint, notes) {
	const classes = ["node", column.level === 1 && "root", cell.isBottleneck && "bottleneck"];
	const width = Math.max(0, Math.min(100, cell.value)), opacity = cell.isBottleneck || column.level === 1 ? 1 : 0.55;
	let bar = html("div", { class: "track" }, html("i", { style: `width:${width}%;background:${paint};opacity:${opacity}` }));
	if (!isInRange(cell))
		bar = cell.value === null ? html("div", { class: "track absent" }) : html("span", { class: "alarm" }, "out of range");
	return html("div", { class: classes.filter(Boolean).join(" ") },
		html("span", { style: `padding-left:${(column.level - 1) * 14}px` }, named(column.name),
			cell.isBottleneck ? "\u00a0◀" : cell.isAbove && "\u00a0*"),
		bar, html("span", {}, notes.show(cell, value => `${value.toFixed(1)} %`)));
}

function tree(owner) {
	const notes = new Notes(), rows = [], roots = [];
	for (const column of nodes) {
		const cell = totalOf(owner, column);
		if (column.level === 1)
			roots.push({ column, cell, paint: colour(roots.length) });
		rows.push(nodeRow(column, cell, colour(Math.max(roots.length - 1, 0)), notes));
	}
	const path = nodes.filter(column => totalOf(owner, column).isBottleneck).map(column => column.name);
	const share = ({ column, cell, paint }) => withTip(html("i", { style: `flex:${Math.max(cell.value, 0)};background:${paint}` }),
		() => `${column.name}\n${describe(cell, "%")}`);
	const isSound = nodes.every(column => isInRange(totalOf(owner, column)));
	return [
		path.length && html("p", {}, "Bottleneck: ", html("b", {}, named(path.join(" › "))),
			!isSound && " (in doubt: some nodes have no value, or are out of range)"),
		// With a share missing, the others would fill the bar and look larger than they are.
		roots.every(root => isInRange(root.cell) && !root.column.isLoose) && html("div", { class: "shares" }, roots.map(share)),
		html("div", {}, rows),
		faint(job.verdict ? "Stalls and costs are shares of the cycles, and the others of the issue slots."
			: "◀ the bottleneck; * also above its threshold. Below level 2, compare a node with its siblings, not with its parent."),
		notes.list,
	];
}

function topdownSection(controls) {
	if (!nodes.length)
		return lacking("measure with ", code("pmugate topdown --level 2 --format json"), ".");
	return forEachRegion(controls, tree);
}
