/* The details of a job. */

/** @type {(report: Report, job: Job) => Details} */
function jobDetails(report, job) {
    const {component, firstRank, delay, run_seconds: seconds} = job;
    const isAlone = report.components.find(({name}) => name === component)?.jobs === 1;
    const files = report.tree.files.filter(({file}) => file?.component === component);
    const sites = report.callSites.filter(site => site.component === component), whose = isAlone ? "" : ` of all jobs of ${component}`;
    return {kind: "Job", title: component, content: [
        definitions([!!job.command && ["Command", html("code", {}, job.command)], !!job.log && ["Log", html("code", {}, job.log)],
            job.job_id !== null && ["Job", String(job.job_id)], ["Recorded by", job.source], ["Started", dateText(job.start)],
            ["Ending", `${endingText(job)} ${failureText(job)}`.trim()], ["Run time", secondsText(seconds)],
            [job.has_ranks ? "Ranks" : "Processes", countText(job.ranks)],
            ["Read", bytesText(job.bytes_read)], ["Written", bytesText(job.bytes_written)]]),
        !!seconds && !report.selection && html("p", {},
            zoomLink({time: [delay, delay + seconds], ranks: [firstRank, firstRank + job.ranks]}, "Zoom the charts to this job")),
        findingLinks(report, report.findings.filter(finding => finding.job === job.number)),
        titled("Where the time went", ...timeAccount(timeBarsOfJob(job))),
        files.length > 0 && titled(`Files${whose}`, filesTable(report, files, {isPlain: true})),
        sites.length > 0 && titled(`Call sites${whose}`, sitesTable(report, sites, true))]};
}
