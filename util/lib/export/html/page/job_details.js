/* The details of a job. */

/** @type {(report: Report, job: Job) => Details} */
const jobDetails = (report, job) => ({kind: "Job", title: job.component, content: [
    definitions([["Command", html("code", {}, job.command)], ["Log", html("code", {}, job.log)]]),
    titled("Findings", ...report.findings.filter(finding => finding.component === job.component)
        .map(finding => findingCard(finding, false)))]});
