// Puts the page together. A section gets its bar, for menus, and returns its content.

const SECTIONS = [
	["summary", "Summary", summarySection],
	["timeline", "Timeline", timelineSection],
	["heatmap", "CPUs and ranks", heatmapSection],
	["topdown", "Top-down", topdownSection],
	["roofline", "Roofline", rooflineSection],
	["regions", "Regions", regionsSection],
	["values", "All values", valuesSection],
];

function section([id, heading, draw]) {
	// Each section says so, since people cut single ones out for their slides.
	const bar = html("div", { class: "bar" },
		html("h2", {}, `${heading} `, isSimulated && html("span", { class: "badge caution" }, "simulated")));
	const content = draw(bar);
	return { id, heading, advice: content.advice, node: !content.advice && html("section", { id, "aria-label": heading }, bar, content) };
}

const sections = SECTIONS.map(section);
const drawn = sections.filter(({ node }) => node), empty = sections.filter(({ node }) => !node);

// The last two of these stand side by side. A heat map suits half the width only if it is of middling size.
const halves = drawn.filter(({ id }) => id === "topdown" || id === "roofline" || (id === "heatmap" && job.cpus > 32 && job.cpus <= 2048));
if (halves.length > 1)
	halves.slice(-2).forEach(({ node }) => node.classList.add("half"));

fill(document.body, {}, [
	pageHeader(drawn.slice(1)),
	html("main", {},
		drawn.map(({ node }) => node),
		empty.length && html("section", { id: "lacking" }, html("h2", {}, "Not in these results"),
			empty.map(({ heading, advice }) => faint(html("b", {}, `${heading}: `), advice)))),
	html("footer", { class: "faint" }, `pmugate ${job.release}. ~ marks an estimate from part of the time. Hatching marks what has no value.`),
	tip,
]);
drawFigures();

let drawnWidth = document.body.clientWidth;
addEventListener("resize", () => {
	if (drawnWidth !== document.body.clientWidth)
		drawFigures();
	drawnWidth = document.body.clientWidth;
});
addEventListener("scroll", () => (tip.hidden = true));
matchMedia("screen and (prefers-color-scheme: dark)").addEventListener("change", () => drawFigures());
