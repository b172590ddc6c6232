/* The details of a job. */

/** @type {(command: string) => HTMLElement} */
const commandBox = command => html("div", {class: "command"}, html("code", {}, command));

/** @type {(bytes: Amount, seconds: Amount) => string} */
const bytesOverRun = (bytes, seconds) => bytesText(bytes) + (bytes && seconds ? `, ${rateText(bytes / seconds)} over the run` : "");

/** @type {(report: Report, job: Pick<Job, "log" | "component">) => HTMLElement} */
const ownPageCommand = (report, job) => html("div", {}, html("h3", {}, "A closer page"),
    pageCommand({...report, request: requestOfLog(report, job.log)}, ["--component", literalPattern(job.component)]));

/** @type {(report: Report, job: Job) => Details} */
function jobDetails(report, job) {
    const {component, run_seconds: seconds} = job;
    const isAlone = report.components.find(({name}) => name === component)?.jobs === 1;
    const files = report.tree.files.filter(({file}) => file?.component === component);
    const sites = report.callSites.filter(site => site.component === component), whose = isAlone ? "" : ` of all jobs of ${component}`;
    return {kind: "Job", title: component, content: [
        definitions([!!job.command && ["Command", commandBox(job.command)], !!job.log && ["Log", html("code", {}, job.log)],
            job.job_id !== null && ["Job", String(job.job_id)], ["Recorded by", job.source], ["Started", dateText(job.start)],
            ["Ending", `${endingText(job)} ${failureText(job)}`.trim()], ["Run time", secondsText(seconds)],
            [job.has_ranks ? "Ranks" : "Processes", countText(job.ranks)],
            ["Read", bytesOverRun(job.bytes_read, seconds)], ["Written", bytesOverRun(job.bytes_written, seconds)]]),
        !!seconds && !report.selection && html("p", {}, zoomLink(zoomOfJob(report, job), "Zoom the charts to this job")),
        findingLinks(report, report.findings.filter(finding => finding.job === job.number)),
        titled("Where the time went", ...timeAccount(timeBarsOfJob(job))),
        ...layersBreakdown(job.layers ?? []),
        files.length > 0 && titled(`Files${whose}`, filesTable(report, files, {isPlain: true})),
        sites.length > 0 && titled(`Call sites${whose}`, sitesTable(report, sites, true)),
        ownPageCommand(report, job)]};
}
