// The heading, and the few numbers that are read first.

const isSimulated = job.source === "simulator";

function pageHeader(sections) {
	const quoted = word => (/^[\w@%+=:,./-]+$/.test(word) ? word : `'${word.replace(/'/g, "'\\''")}'`);
	const command = job.command.map(quoted).join(" ") || "No command";
	const facts = [
		job.id && `Job ${job.id}${job.step && "."}${job.step}`,
		job.ranks.length > 1 && counted(job.ranks.length, job.ranks[0].number < 0 ? "result" : "rank"),
		job.hosts.length === 1 ? job.hosts[0].name : counted(job.hosts.length, "node"),
		job.cpus && counted(job.cpus, "CPU"), job.brand || job.arch, `source: ${job.source}`,
	];
	document.title = `${shorten(command, 60)} · pmugate${isSimulated ? " (simulated)" : ""}`;
	return html("header", {},
		html("nav", { class: "bar faint" }, html("b", {}, "pmugate report"),
			sections.map(({ id, heading }) => html("a", { href: `#${id}` }, heading))),
		html("h1", { class: command.length > 80 ? "long" : "" }, command),
		faint(facts.filter(Boolean).join(" · "),
			job.exit_status && html("b", { class: "alarm" }, ` · exit status ${job.exit_status}`)),
		isSimulated && html("p", { class: "caution" }, html("b", {}, "Simulated."), " These numbers were not measured on hardware."),
		job.warnings.length && html("ul", { class: "caution" }, job.warnings.map(text => html("li", {}, named(text)))));
}

function tile(heading, cell, unit, spread, notes) {
	const { name, divisor } = unitFor(unit, cell.value);
	const own = unitFor(unit, spread.max), end = value => (spread.is_estimate ? "~" : "") + COMPACT.format(value / own.divisor);
	const range = () => `Ranks: ${[...new Set([end(spread.min), end(spread.max)])].join(" to ")} ${own.name === name ? "" : own.name}`;
	return html("div", { class: "tile" }, html("h3", {}, named(heading)),
		html("p", { class: "big" }, notes.show({ ...cell, digits: null }, value => [number(value / divisor), html("small", {}, ` ${name}`)])),
		spread.n > 1 && faint(range()));
}

function verdictCard({ bound, finding, advice }) {
	return html("div", { class: bound === "unknown" ? "verdict open" : "verdict" },
		html("p", { class: "finding" }, named(finding)), advice && html("p", {}, named(advice)));
}

function summarySection() {
	const notes = new Notes();
	return [
		job.verdict && verdictCard(job.verdict),
		html("div", { class: "tiles" },
			tile(job.hosts.length > 1 ? "Time, slowest node" : "Time", unpack(job.seconds), "s", job.rank_seconds, notes),
			headlines(5).map(column => tile(column.name, totalOf(job, column), column.unit, column.spread, notes))),
		notes.list,
	];
}
