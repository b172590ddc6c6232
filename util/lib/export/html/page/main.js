/* The order of the page. */

/**
 * The link's name, the heading, what draws the section, and what to say if the log has nothing for it.
 * @type {[string, string, (report: Report) => Child[] | null, string?][]}
 */
const SECTIONS = [
    ["Stopped", "Where it stopped", inFlightView],
    ["Time", "Where the time went", timeView, "The log has no times of I/O or MPI calls."],
    ["Findings", "Findings", findingsView],
    ["Caveats", "What the log could not see", caveatsView],
    ["Workflow", "Workflow", workflowView],
    ["Timeline", "Timeline of I/O and MPI", activityView],
    ["Heatmap", "I/O by rank and time", heatmapView, "The log has neither a heatmap nor a trace of reads and writes."],
    ["Spans", "When files were in use", spansView],
    ["Ranks", "Time by rank", ranksView, "The log has no times of I/O or MPI calls."],
    ["Code", "Call sites", callSitesView, "The log has no call stacks."],
    ["Files", "Files", filesView, "The log has no counters of files."],
    ["Datasets", "Datasets and variables", variablesView],
    ["Lookups", "Failed and other lookups", lookupsView],
    ["Interfaces", "Interfaces", interfacesView, "The log has no counters of I/O."],
    ["Sizes", "Access sizes", sizesView, "The log has no reads or writes counted by size."],
    ["Offsets", "Offset against time", offsetsView, "It takes a trace with offsets, as from lekha-run --trace."],
    ["MPI", "MPI", mpiView, "The log has no MPI calls."],
    ["Messages", "Communication matrix", messagesView, "The log has no messages from one rank to another."],
    ["Regions", "Regions", report => itemsTable(report, "regions"),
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
        views.push({link: "Missing", reason: undefined, content: [definitions(absent)],
                    heading: report.selection === null ? "Not recorded" : "Not recorded, or not in the selection"});
    showPage(titleOf(report), pageHead(report), views, report.version);
    document.body.append(zoomBar(() => zoom.dates ? periodText(...zoom.dates) : zoomedPartText(report)));
}

readReport(document.getElementById("data")?.textContent ?? "")
    .then(report => "is_archive" in report ? showArchive(report) : showReport(report));
