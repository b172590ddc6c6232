/* The maps of jobs that lie far apart, one job at a time and in its own time. */

/** @type {(report: Report, number: number) => Job | undefined} */
const jobWithNumber = ({jobs}, number) => jobs.find(job => job.number === number);

/** @type {(job: Job) => string} */
const jobLabel = ({component, log, start}) => [component, log?.split("/").pop(), start && dateText(start)].filter(Boolean).join(", ");

/**
 * The report as the charts of one job need it. A closer page reads just that job's log, if it was one of several.
 * @type {(report: Report, job: Job | undefined) => Report}
 */
function reportOfJob(report, job) {
    const log = job?.log, isInput = report.request.inputs?.some(input => log === input || log?.startsWith(input.replace(/\/*$/, "/")));
    return !job ? report : {...report, ...report.jobMaps.find(maps => maps.job === job.number), jobs: [job], ownJob: job,
                            request: log && isInput ? {...report.request, inputs: [log]} : report.request};
}

/** @type {(report: Report) => Child[] | null} */
function ownTimesView(report) {
    /** @type {(job: Job) => number} */
    const bytesOf = job => knownSum([job.bytes_read, job.bytes_written]) ?? 0;
    const views = report.jobMaps.flatMap(maps => {
        const job = jobWithNumber(report, maps.job);
        return job && (maps.heatmaps.length || maps.activity) ? [{job, own: reportOfJob(report, job)}] : [];
    }).sort((a, b) => bytesOf(b.job) - bytesOf(a.job));
    if (!views.length)
        return null;
    const list = filled(document.createElement("select"), {"aria-label": "Job"},
                        views.map(({job}) => html("option", {}, shortened(jobLabel(job), 135))));
    /** @type {(view: {own: Report}) => boolean} */
    const isInZoom = ({own: {shownRanks: [from, to]}}) => !zoom.ranks || (zoom.ranks[0] < to && zoom.ranks[1] > from);
    const content = html("div");
    /** @type {Report | null | undefined} */
    let shown;
    function show() {
        if (!isInZoom(views[list.selectedIndex]) && views.some(isInZoom))
            list.selectedIndex = views.findIndex(isInZoom);
        const view = views[list.selectedIndex], own = isInZoom(view) ? view.own : null;
        if (own !== shown)
            refill(content, !(shown = own) ? [note("The page has no maps of the jobs in the zoom.")]
                : [...heatmapView(own) ?? [], titled("Time in I/O and MPI", ...activityView(own) ?? [])]);
    }
    list.addEventListener("change", () => {
        const chosen = list.selectedIndex;
        zoomTo({time: null, ranks: null});
        list.selectedIndex = chosen;
        show();
    });
    onZoom(content, show);
    show();
    return [note("The jobs lie far apart, so each is drawn alone, in its own time. ",
                 views.length < report.total.jobs && `The page has maps of ${countText(views.length)} of ` +
                     `${counted(report.total.jobs, "job")}: the leading ones whose logs have any.`),
            html("div", {class: "controls"}, list), content];
}
