/* The maps that a leading job has for itself, and the choice between those and the maps of all jobs. */

/** @type {(report: Report, number: number) => Job | undefined} */
const jobWithNumber = ({jobs}, number) => jobs.find(job => job.number === number);

/** @type {(job: Job) => string} */
const jobLabel = ({component, log, start}) => [component, log?.split("/").pop(), start && dateText(start)].filter(Boolean).join(", ");

/**
 * A closer page of a job reads just that job's log, if it is one of the inputs or lies in one of their folders.
 * @type {(report: Report, log: string | null) => PageRequest}
 */
const requestOfLog = ({request}, log) =>
    log && request.inputs?.some(input => log === input || log.startsWith(input.replace(/\/*$/, "/")))
        ? {...request, inputs: [log]} : request;

/**
 * The report as the charts of one job need it.
 * @type {(report: Report, job: Job | undefined) => Report}
 */
const reportOfJob = (report, job) => !job ? report : {
    ...report, ...report.jobMaps.find(maps => maps.job === job.number), jobs: [job], ownJob: job,
    request: requestOfLog(report, job.log)};

/**
 * Those with a heatmap come first, by their bytes.
 * @type {(report: Report) => Report[]}
 */
function reportsOfJobs(report) {
    /** @type {(own: Report) => number} */
    const weight = ({heatmaps, jobs: [job]}) => heatmaps.length ? knownSum([job.bytes_read, job.bytes_written]) ?? 0 : -1;
    return report.jobMaps.flatMap(maps => {
        const job = jobWithNumber(report, maps.job);
        return job ? [reportOfJob(report, job)] : [];
    }).sort((a, b) => weight(b) - weight(a));
}

/**
 * The zoom's ranks choose the job. Jobs that lie apart have no shared maps, so then the result may be nothing.
 * @type {(report: Report) => Report | undefined}
 */
function reportInZoom(report) {
    const ranks = zoom.ranks;
    return report.workflow?.liesApart
        ? report.ownReports.find(({shownRanks: [from, to]}) => !ranks || (ranks[0] < to && ranks[1] > from))
        : report.ownReports.find(({shownRanks: [from, to]}) => ranks && ranks[0] >= from && ranks[1] <= to) ?? report;
}

/**
 * Puts a list of the jobs with maps of their own above a view, and draws the view for the one that is chosen.
 * @type {(report: Report, hasData: (report: Report) => boolean, draw: (report: Report) => Child[]) => Child[] | null}
 */
function byJob(report, hasData, draw) {
    const liesApart = !!report.workflow?.liesApart, choices = [...liesApart ? [] : [report], ...report.ownReports];
    if (!choices.some(hasData))
        return null;
    if (!report.ownReports.length)
        return draw(report);
    const list = filled(document.createElement("select"), {"aria-label": "Job"}, choices.map(choice =>
        html("option", hasData(choice) ? {} : {disabled: ""}, choice.ownJob ? shortened(jobLabel(choice.ownJob), 135) : "All jobs")));
    const content = html("div");
    /** @type {Report | null | undefined} */
    let shown = null;
    function show() {
        const chosen = reportInZoom(report);
        list.selectedIndex = chosen ? choices.indexOf(chosen) : -1;
        if (chosen !== shown)
            refill(content, !chosen ? [note("The page has no maps of the jobs in the zoom.")]
                : hasData(chosen) ? draw(chosen) : [note("This job's log does not record it. Choose another job.")]);
        shown = chosen;
    }
    list.addEventListener("change", () => {
        const {ownJob, shownRanks} = choices[list.selectedIndex];
        zoomTo({time: null, ranks: ownJob ? shownRanks : null});
    });
    onZoom(content, show);
    show();
    return [html("div", {class: "controls"}, list, html("span", {class: "note"},
        liesApart ? "The jobs lie far apart, so each is drawn in its own time." : "Choose a small job to see it in finer cells.",
        liesApart && choices.length < report.total.jobs &&
            ` These are the ${countText(choices.length)} leading ones of ${countText(report.total.jobs)}.`)), content];
}

/** @type {(report: Report, job: Job) => Partial<Zoom>} */
const zoomOfJob = (report, {number, delay, run_seconds, firstRank, ranks}) => ({
    time: report.jobMaps.some(maps => maps.job === number) ? null : [delay, delay + (run_seconds ?? 0)],
    ranks: [firstRank, firstRank + ranks]});
