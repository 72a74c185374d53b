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

function section([id, heading, content]) {
	// Each section says so, since people cut single ones out for their slides.
	const bar = html("div", { class: "bar" },
		html("h2", {}, `${heading} `, isSimulated && html("span", { class: "badge caution" }, "simulated")));
	return html("section", { id, "aria-label": heading }, bar, content(bar));
}

fill(document.body, {}, [
	pageHeader(SECTIONS.slice(1)),
	html("main", {}, SECTIONS.map(section)),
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
