// What all sections share. Users' text enters the page only as text nodes and attribute values.
"use strict";

const job = JSON.parse(document.getElementById("data").textContent);
const STATUSES = ["ok", "scaled", "disturbed", "unavailable"];
const SCOPES = { cpu: "CPU", l3: "L3" };
const N_COLOURS = 8;

function fill(node, attributes, children) {
	for (const [name, value] of Object.entries(attributes))
		node.setAttribute(name, value);
	for (const child of children.flat(Infinity))
		if (child)
			node.append(child);
	return node;
}

const html = (tag, attributes, ...children) => fill(document.createElement(tag), attributes, children);
const svg = (tag, attributes, ...children) =>
	fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
const named = text => html("span", { class: "name" }, text);
const faint = (...children) => html("p", { class: "faint" }, children);
// What a section returns in place of its content if it has no data.
const lacking = (...advice) => ({ advice });
const code = text => html("code", {}, text);
const colour = index => `var(--s${index % N_COLOURS})`;
const key = (paint, text) => html("span", {}, html("i", { class: "key", style: `background:${paint}` }), text);
const absentKey = () => html("span", {}, html("i", { class: "key none" }), "no value");
const shorten = (text, n) => ([...text].length > n ? [...text].slice(0, n - 1).join("") + "…" : text);
const least = numbers => numbers.reduce((a, b) => Math.min(a, b), Infinity);
const greatest = numbers => numbers.reduce((a, b) => Math.max(a, b), -Infinity);

// Numbers

const WHOLE = new Intl.NumberFormat("en-US", { maximumFractionDigits: 0 });
const REAL = new Intl.NumberFormat("en-US", { maximumSignificantDigits: 4 });
const COMPACT = new Intl.NumberFormat("en-US", { maximumSignificantDigits: 3 });

function number(value) {
	const size = Math.abs(value);
	if (size && (size < 1e-4 || size >= 1e15))
		return value.toExponential(3);
	return (size >= 1000 ? WHOLE : REAL).format(value);
}

const counted = (n, noun) => `${number(n)} ${noun}${n === 1 ? "" : "s"}`;
const percent = share => (share === null ? "undefined" : `${(100 * share).toFixed(1)} %`);

// Each unit is 1,000 times the one before.
const LADDERS = [
	["MBytes/s", "GB/s", "TB/s", "PB/s"], ["MFLOP/s", "GFLOP/s", "TFLOP/s", "PFLOP/s"],
	["GBytes", "TB", "PB"], ["GFLOP", "TFLOP", "PFLOP"], ["MHz", "GHz"], ["W", "kW", "MW"],
	["J", "kJ", "MJ", "GJ"], ["", "thousand", "million", "billion", "trillion"],
];

// The unit in which values up to `size` read best, and what to divide them by.
function unitFor(unit, size) {
	const ladder = LADDERS.find(steps => steps[0] === unit) || [unit];
	let step = 0;
	while (step + 1 < ladder.length && Math.abs(size) >= 1000 ** (step + 1))
		step++;
	return { name: ladder[step], divisor: 1000 ** step };
}

function quantity(value, unit) {
	const { name, divisor } = unitFor(unit, value);
	return `${number(value / divisor)} ${name}`.trim();
}

// Round numbers from 0 or below that cover both ends.
function ticks(low, high, n) {
	const rough = (high - low || 1) / n, power = 10 ** Math.floor(Math.log10(rough));
	const step = power * [1, 2, 5, 10].find(factor => factor * power >= rough * 0.999);
	const first = Math.floor(low / step), last = Math.max(Math.ceil(high / step - 1e-9), first + 1);
	return Array.from({ length: last - first + 1 }, (_, i) => (first + i) * step);
}

// Cells

// data.h describes the packed form. `value` is null if there is no number.
function unpack(packed) {
	const [value, status = 0, reason = 0, note = 0, coverage = 1, marks = 0] = Array.isArray(packed) ? packed : [packed];
	return {
		value: value === null ? null : Number(value), digits: typeof value === "string" ? value : null,
		status: STATUSES[status], reason: job.texts[reason], note: job.texts[note], coverage,
		isAbove: Boolean(marks & 1), isBottleneck: Boolean(marks & 2),
	};
}

const absent = reason => ({ value: null, status: "unavailable", reason, note: "" });
const tilde = cell => (cell.status === "scaled" ? "~" : "");
const title = column => column.name + (column.unit ? ` [${column.unit}]` : "");
const scopeName = scope => SCOPES[scope] || scope;
const rankName = index => (job.ranks[index].number < 0 ? `result ${index + 1}` : `rank ${job.ranks[index].number}`);

// All that there is to say about a cell besides its number; empty for a plain one.
function caveat(cell) {
	const status = cell.status === "scaled" ? `scaled from ${Math.round(100 * cell.coverage)} % that was counted` : cell.status;
	const first = cell.status === "ok" ? "" : [status, cell.reason].filter(Boolean).join(": ");
	return [first, cell.note].filter(Boolean).join("; ");
}

const describe = (cell, unit) =>
	[cell.value === null ? "" : tilde(cell) + quantity(cell.value, unit), caveat(cell)].filter(Boolean).join("\n");

// Numbered remarks under a figure, so that no reason depends on a mouse.
class Notes {
	constructor() {
		this.numbers = new Map();
		this.list = html("ul", { class: "notes" });
	}

	mark(text) {
		if (!text)
			return null;
		if (!this.numbers.has(text)) {
			this.numbers.set(text, this.numbers.size + 1);
			this.list.append(html("li", {}, `[${this.numbers.size}] `, named(text)));
		}
		return html("sup", { title: text }, `[${this.numbers.get(text)}]`);
	}

	// The cell's number, or its status where it has none.
	show(cell, format = number) {
		const mark = this.mark(caveat(cell));
		if (cell.value === null)
			return [html("span", { class: "absent" }, cell.status), mark];
		return [tilde(cell), cell.digits ? WHOLE.format(BigInt(cell.digits)) : format(cell.value), mark];
	}
}

// "12 × reason", for the most frequent caveats of many cells.
function tally(cells, noun) {
	const MOST = 6, counts = new Map();
	for (const cell of cells) {
		const text = caveat(cell).replace(/^scaled from \d+ %/, "scaled from part");
		if (text)
			counts.set(text, (counts.get(text) || 0) + 1);
	}
	const sorted = [...counts].sort((a, b) => b[1] - a[1]);
	return html("ul", { class: "notes" },
		sorted.slice(0, MOST).map(([text, n]) => html("li", {}, `${counted(n, noun)}: `, named(text))),
		sorted.length > MOST && html("li", {}, `and ${counted(sorted.length - MOST, "other reason")}`));
}

// Columns

job.columns.forEach((column, index) => (column.index = index));
const metrics = job.columns.filter(column => column.is_metric && !column.level);
const totalOf = (owner, column) => unpack(owner.totals[column.index]);
const hasGroups = new Set(job.columns.map(column => column.group)).size > 1;
const regionName = region => region.name + (job.regions.some(other => other.pass) ? ` (pass ${region.pass})` : "");

// What people look for first comes first.
const HEADLINES = [/^(DP|SP|FP)$/, /^Memory bandwidth$/, /^(CPI|IPC)$/, /^Power$/, /^Clock$/, /^Operational intensity$/,
	/^Energy$/, /bandwidth$/];

function byInterest(columns) {
	const place = column => (HEADLINES.findIndex(pattern => pattern.test(column.name)) + 1 || 99) +
		(column.is_metric ? 0 : 100) - (column.level && totalOf(job, column).isBottleneck ? 1 : 0);
	return columns.filter(column => !/^Runtime( \(RDTSC\))?$/.test(column.name)).sort((a, b) => place(a) - place(b));
}

// The `n` most telling, with one of each name: the first that has a number.
function headlines(n) {
	// A summary has chosen its own metrics, so one that it could not count or that is 0 is no news.
	const telling = job.verdict ? metrics.filter(column => totalOf(job, column).value) : metrics;
	const kinds = [byInterest(telling), job.columns.filter(column => column.level === 1), job.columns], chosen = new Map();
	for (const column of kinds.find(columns => columns.length) || []) {
		const before = chosen.get(column.name);
		if (!before || (totalOf(job, before).value === null && totalOf(job, column).value !== null))
			chosen.set(column.name, column);
	}
	return [...chosen.values()].slice(0, n);
}

// Controls

function menu(label, choices, onChange) {
	const select = html("select", { "aria-label": label }, choices.map(text => html("option", {}, shorten(text, 60))));
	select.addEventListener("change", () => onChange(select.selectedIndex));
	return select;
}

const tip = html("div", { id: "tip", role: "status", hidden: "" });

function showTip(text, x, y) {
	tip.hidden = !text;
	tip.textContent = text || "";
	tip.style.left = `${Math.max(4, Math.min(x + 14, innerWidth - tip.offsetWidth - 20))}px`;
	tip.style.top = `${y + 18 + tip.offsetHeight > innerHeight ? y - tip.offsetHeight - 10 : y + 18}px`;
}

// `textAt` gets a position within the node.
function withTip(node, textAt) {
	const point = event => {
		const box = node.getBoundingClientRect();
		showTip(textAt(event.clientX - box.left, event.clientY - box.top), event.clientX, event.clientY);
	};
	node.addEventListener("pointermove", point);
	node.addEventListener("pointerdown", point);
	node.addEventListener("pointerleave", () => (tip.hidden = true));
	return node;
}

// Figures are drawn for their width in pixels, so that their text keeps its size in any window.
const figures = new Map();

function figure(draw) {
	const box = html("div", {});
	figures.set(box, draw);
	return box;
}

function drawFigures(within = document) {
	for (const [box, draw] of figures) {
		if (!box.isConnected)
			figures.delete(box);
		else if (within.contains(box))
			box.replaceChildren(draw(Math.max(box.clientWidth, 200)));
	}
}

function replace(node, ...children) {
	node.replaceChildren();
	fill(node, {}, children);
	if (node.isConnected)
		drawFigures(node);
}

function table(heads, rows) {
	return html("div", { class: "scroll", tabindex: 0 }, html("table", {},
		html("thead", {}, html("tr", {}, heads.map(head => html("th", {}, named(head))))),
		html("tbody", {}, rows.map(row => html("tr", {}, row.map(cell => html("td", {}, cell)))))));
}
