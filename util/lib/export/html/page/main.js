/* The order of the page. */

/**
 * The link's name, the heading, what draws the section, and what to say if the log has nothing for it.
 * @type {[string, string, (report: Report) => Child[] | null, string?][]}
 */
const SECTIONS = [
    ["Time", "Where the time went", timeView, "The log has no times of I/O or MPI calls."],
    ["Findings", "Findings", findingsView],
    ["Caveats", "What the log could not see", caveatsView],
    ["Workflow", "Workflow", workflowView],
    ["Heatmap", "I/O by rank and time", heatmapView, "The log has neither a heatmap nor a trace of reads and writes."],
    ["Spans", "When files were in use", spansView],
    ["Ranks", "Time by rank", ranksView, "The log has no times of I/O or MPI calls."],
    ["Interfaces", "Interfaces", interfacesView, "The log has no counters of I/O."],
    ["Sizes", "Access sizes", sizesView, "The log has no reads or writes counted by size."],
    ["Files", "Files", report => itemsView(report, 0, "file", ["Read", "Written"]),
     "The log has no counters of files."],
    ["Offsets", "Offset against time", offsetsView, "It takes a trace with offsets, as from lekha-run --trace."],
    ["Messages", "Communication matrix", messagesView, "The log has no messages from one rank to another."],
    ["Calls", "MPI calls", report => itemsView(report, 1, "function", ["Received", "Sent"]), "The log has none."],
    ["Regions", "Regions", report => itemsView(report, 2, "region", ["Read", "Written"]),
     "A program marks them with lekha_region_begin and lekha_region_end."],
    ["Frames", "Counters and memory by frame", framesView, "A program ends each frame with lekha_frame."],
    ["Jobs", "Jobs", jobsView],
];

/** @type {(report: Report) => void} */
function showReport(report) {
    const views = SECTIONS.map(([link, heading, draw, reason]) => ({link, heading, reason, content: draw(report)}));
    /** @type {[string, string][]} */
    const absent = views.flatMap(({heading, content, reason}) => !content && reason ? [[heading, reason]] : []);
    if (absent.length)
        views.push({link: "Missing", heading: "Not recorded", reason: undefined, content: [definitions(absent)]});
    showPage(titleOf(report), pageHead(report), views, report.version);
    document.body.append(zoomBar(() => ""));
}

/**
 * A member of -1 was not recorded. In an array, such as the values of a counter, -1 is a number like any other.
 * @type {(text: string) => Promise<Report | Archive>}
 */
async function readReport(text) {
    /** @type {Report | Archive} */
    const report = JSON.parse(text, (key, value) => value === -1 && isNaN(Number(key)) ? null : value);
    if ("is_archive" in report)
        return report;
    report.jobs.forEach((job, place) => Object.assign(job, report.placements[place]));
    for (const grid of [...report.heatmaps, ...report.offsets, ...report.messages ? [report.messages] : []])
        grid.planes = await Promise.all(grid.packed.map(plane => unpackPlane(plane, grid.x.count * grid.y.count)));
    return report;
}

readReport(document.getElementById("data")?.textContent ?? "")
    .then(report => "is_archive" in report ? showArchive(report) : showReport(report));
