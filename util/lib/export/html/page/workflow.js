/* Several jobs: the section of the workflow, and the tables and details of its components and jobs. */

/** @type {(job: ListedJob) => boolean} */
const hasFailed = job => job.signal !== undefined || job.exit_status !== undefined;

/** @type {(job: ListedJob) => string} */
const failureOf = job => endingText({signal: job.signal ?? null, exit_status: job.exit_status ?? null});

/**
 * Follows a time that only some of the jobs recorded.
 * @type {(total: Component, jobs?: number) => string}
 */
const recordersText = (total, jobs = total.jobs) => jobs < total.jobs ? ` in the ${counted(jobs, "job")} that recorded it` : "";

/**
 * What a total has beyond some of its parts.
 * @type {(total: Amount, parts: Amount[]) => Amount}
 */
const remainder = (total, parts) => total === null ? null : Math.max(0, total - (knownSum(parts) ?? 0));

/**
 * The report has ranks and findings only for the first of the listed jobs.
 * @type {(report: Report, job: ListedJob) => Details}
 */
function listedJobDetails(report, job) {
    const whole = report.jobs[report.workflow?.jobs.indexOf(job) ?? -1];
    return whole ? jobDetails(report, {...whole, command: job.command}) : {kind: "Job", title: job.component, content: [
        definitions([["Command", job.command && commandBox(job.command)], ["Log", job.log && html("code", {}, job.log)],
                     ["Started", job.start !== null && dateText(job.start)], ["Failed", failureOf(job)],
                     [TERMS.ranks, countText(job.ranks)], ["Run time", secondsText(job.run_seconds)],
                     [TERMS.io, secondsText(job.io_seconds)], [TERMS.mpi, secondsText(job.mpi_seconds)],
                     ["Read", bytesText(job.bytes_read)], ["Written", bytesText(job.bytes_written)]]),
        ownPageCommand(report, job)]};
}

/** @type {(report: Report, jobs: ListedJob[], isPlain?: boolean) => HTMLElement} */
const jobTable = (report, jobs, isPlain = false) => table(jobs, [
    ["Log", job => job.log],
    !isPlain && ["Component", job => job.component],
    ["Command", job => job.command],
    !isPlain && ["Started", job => job.start, dateText],
    [TERMS.ranks, job => job.ranks, countText],
    ["Run time", job => job.run_seconds, secondsText],
    [TERMS.io, job => job.io_seconds, secondsText],
    ["Read", job => job.bytes_read, bytesText],
    ["Written", job => job.bytes_written, bytesText],
    jobs.some(hasFailed) && ["Failure", failureOf],
], {isPlain, open: job => listedJobDetails(report, job)});

/** @type {(report: Report, name: string) => Details} */
function componentDetails(report, name) {
    const component = report.components.find(component => component.name === name);
    const jobs = report.workflow?.jobs.filter(job => job.component === name) ?? [];
    const flows = report.flows.filter(flow => flow.from === name || flow.to === name);
    const files = report.tree.files.filter(({file}) => file?.component === name);
    return {kind: "Component", title: name, content: [
        !!component && definitions([["Jobs", countText(component.jobs)], ["Run time", secondsText(component.run_seconds)],
            [TERMS.io, secondsText(component.io_seconds)], [TERMS.mpi, secondsText(component.mpi_seconds)],
            ["Read", bytesText(component.bytes_read)], ["Written", bytesText(component.bytes_written)]]),
        !!component && titled("Where the time went", ...timeAccount([timeBar(name, component)])),
        titled("Flows", flows.length > 0 && flowTable(report, flows, true)),
        titled("Jobs", jobs.length > 0 && jobTable(report, jobs, true)),
        titled("Files", files.length > 0 && filesTable(report, files, {isPlain: true})),
        titled("Findings", ...report.findings.filter(finding => finding.component === name)
            .map(finding => findingCard(report, finding)))]};
}

/** @type {(report: Report) => Child[] | null} */
const workflowView = report => !report.workflow ? null : [
    html("h3", {}, "Timeline"), html("div", {id: "job-times"}, ...timeline(report, report.workflow)),
    html("h3", {}, "Data flow"), ...flowsView(report),
    html("h3", {}, "Components"), html("div", {id: "components"}, table(report.components, [
        ["Component", component => component.name],
        ["Jobs", component => component.jobs, countText],
        [TERMS.ranks, component => component.ranks, countText],
        ["Run time", component => component.run_seconds, secondsText],
        [TERMS.io, component => component.io_seconds, secondsText],
        report.total.mpi_seconds !== null && [TERMS.mpi, component => component.mpi_seconds, secondsText],
        ["Read", component => component.bytes_read, bytesText],
        ["Written", component => component.bytes_written, bytesText],
    ], {open: component => componentDetails(report, component.name)})),
    shortfallNote(report.components.length, report.component_count, "component")];

/** @type {(report: Report) => Child[] | null} */
function jobsView(report) {
    const {workflow, total} = report, jobs = workflow?.jobs ?? [], others = total.jobs - jobs.length;
    /** @type {(key: "run_seconds" | "bytes_read" | "bytes_written") => Amount} */
    const left = key => remainder(total[key], jobs.map(job => job[key]));
    return !workflow ? null : [jobTable(report, jobs),
        note("The jobs with the most run time, I/O time, bytes, MPI time or ranks come first, with those that failed. ",
             others > 0 && `The page has no room for the other ${counted(others, "job")}, which ran for ` +
                 `${secondsText(left("run_seconds"))}, read ${bytesText(left("bytes_read"))} and wrote ` +
                 `${bytesText(left("bytes_written"))}; lekha-report --jobs lists all.`)];
}
