/* The leading jobs of an archive. */

/** @type {(title: string, places: JobPlace[], absent: string) => Child} */
const placeTable = (title, places, absent) => places.length > 0 && table(places, [
    [title, place => place.name ?? absent], ["Files", place => place.files, countText],
    ["I/O", place => place.io_seconds, secondsText],
    ["Read", place => place.bytes_read, bytesText], ["Written", place => place.bytes_written, bytesText]], {isPlain: true});

/** @type {(archive: Archive, job: ArchivedJob) => Details} */
function archivedJobDetails(archive, job) {
    const {sums} = job;
    /** @type {(seconds: Amount) => string} */
    const partText = seconds => secondsText(seconds) +
        (seconds && sums.run_seconds ? ` (${percentText(Math.min(seconds / sums.run_seconds, 1))})` : "");
    if (sums.jobs > 1 || job.log === undefined)
        return {kind: "Jobs", title: "others", content: [
            html("p", {}, "This row is the sum of the jobs that the page has no room for. To list all jobs:"),
            archiveCommand(archive, "--jobs", [])]};
    return {kind: "Job", title: groupName(BY_PROGRAM, job), content: [
        definitions([["Command", !!job.command && commandBox(job.command)], ["Log", job.log && html("code", {}, job.log)],
            ["User", groupName(BY_USER, job)], ["Job id", String(job.job_id ?? "")], ["Started", dateText(job.start)],
            job.finished === 0 && ["Ending", "A process was killed, or still ran."],
            ["Ranks", countText(sums.ranks) + (job.nodes ? ` on ${counted(job.nodes, "node")}` : "")],
            ["Run time", secondsText(sums.run_seconds)], ["I/O, slowest rank", partText(sums.io_seconds)],
            ["MPI, slowest rank", partText(sums.mpi_seconds)], ...sumsEntries(sums),
            ["Rate while in I/O", rateText(ratio(knownSum([sums.bytes_read, sums.bytes_written]), sums.io_seconds))],
            ["Interfaces", job.interfaces?.replace(/,/g, ", ") ?? null], ["Files", countText(job.files ?? null)]]),
        titled("Its costliest findings", job.findings.length > 0 && table(job.findings, [
            ["Finding", finding => finding.title ?? finding.kind], ["Culprit", finding => finding.culprit ?? ""],
            ["At stake", finding => finding.seconds, secondsText],
            ["Of the run", finding => finding.share, percentText]], {isPlain: true})),
        titled("Its costliest file systems", placeTable("File system", job.filesystems, groupName(BY_FILESYSTEM, {}))),
        titled("Its costliest files", placeTable("File or folder", job.costliestFiles, "unknown")),
        titled("The job's own page", jobPageCommand(job.log))]};
}

/** @type {(archive: Archive, jobs: ArchivedJob[], isPlain?: boolean) => HTMLElement} */
const archivedJobTable = (archive, jobs, isPlain = false) => table(jobs, [
    ["Log", job => job.log === undefined ? `others (${counted(job.sums.jobs, "job")})` : job.log],
    !isPlain && ["Command", job => job.command === undefined ? "" : job.command],
    !isPlain && ["User", job => job.user === undefined ? "" : job.user],
    ["Began", job => job.log === undefined ? "" : job.start && job.start < 1e11 ? dayText(job.start) : null],
    ["Run time", job => job.sums.run_seconds, secondsText],
    ["Node hours", job => job.sums.node_hours, hoursText],
    ["Node hours in I/O", job => job.sums.io_node_hours, hoursText],
    ["Read", job => job.sums.bytes_read, bytesText],
    ["Written", job => job.sums.bytes_written, bytesText],
], {isPlain, open: job => archivedJobDetails(archive, job)});

/** @type {(archive: Archive) => ArchivedJob[]} */
function otherJobs({total, jobs}) {
    const sums = /** @type {JobSums} */ (/** @type {unknown} */ (Object.fromEntries(Object.entries(total).map(([key, amount]) =>
        [key, remainder(amount, jobs.map(job => job.sums[/** @type {keyof JobSums} */ (key)]))]))));
    return sums.jobs ? [{start: null, sums, filesystems: [], costliestFiles: [], findings: []}] : [];
}

/** @type {(archive: Archive) => Child[]} */
function leadingJobsView(archive) {
    const others = otherJobs(archive);
    return [following(() => {
        const span = zoom.dates;
        const jobs = !span ? [...archive.jobs, ...others] : archive.jobs.filter(({start, sums}) =>
            start && start < span[1] && start + (sums.run_seconds ?? 0) >= span[0]);
        return [!!span && note(`Of the page's ${counted(archive.jobs.length, "job")}, ${countText(jobs.length)} ran ` +
                               `in ${periodText(...span)}.`),
                jobs.length > 0 && archivedJobTable(archive, jobs)];
    }), note("The jobs with the most node hours, time in I/O, bytes, run time or MPI time come first. ",
             others.length > 0 && `The page lists ${countText(archive.jobs.length)} of ${counted(archive.total.jobs, "job")}, ` +
                                  "and one row adds up the others.")];
}
