// The top-down tree. Its nodes come depth first.

const nodes = job.columns.filter(column => column.level);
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
		roots.every(root => isInRange(root.cell)) && html("div", { class: "shares" }, roots.map(share)),
		html("div", {}, rows),
		faint("◀ the bottleneck; * also above its threshold. Below level 2, compare a node with its siblings, not with its parent."),
		notes.list,
	];
}

function topdownSection(controls) {
	if (!nodes.length)
		return lacking("measure with ", code("pmugate topdown --level 2 --format json"), ".");
	return forEachRegion(controls, tree);
}
