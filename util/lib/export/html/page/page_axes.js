/* The axes of ranks and of time that a report's charts share. */

/** @type {(report: Report) => string} */
const rankTitle = ({total, jobs, ownJob}) => total.jobs > 1 && !ownJob ? `${TERMS.rank}, job after job`
    : jobs[0]?.has_ranks ? "Rank" : "Process";

/**
 * The number that a place on the axis stands for. A job that is drawn alone keeps its place, but counts from 0.
 * @type {(report: Report, row: number) => number}
 */
function rankAtRow({rankRuns, ownJob}, row) {
    const [firstRow, firstRank] = rankRuns.filter(run => run[0] <= row).pop() ?? [ownJob?.firstRank ?? 0, 0];
    return Math.max(0, firstRank + row - firstRow);
}

/** @type {(report: Report, job: Job, rank: number) => number} */
function rowOfRank({rankRuns}, job, rank) {
    const [firstRow, firstRank] = rankRuns.filter(run => run[1] <= rank).pop() ?? [job.firstRank, 0];
    return firstRow + rank - firstRank;
}

/** @type {(report: Report) => Axis} */
function ranksOfPage(report) {
    const axis = rankAxis(rankTitle(report), ...report.shownRanks), first = report.ownJob?.firstRank ?? 0;
    return {...axis, ticks: ({from, to}, wanted) => ticksOf({...axis, from: from - first, to: to - first}, wanted).ticks
        .map(([value]) => [value + first, countText(rankAtRow(report, Math.floor(value + first)))])};
}

/** @type {(report: Report) => Axis} */
const timeOfPage = report => timeAxis(...report.shownTime, report.workflow?.liesApart ? "Time since the job's start" : undefined);

/**
 * Names some ranks of the axis that all jobs share.
 * @type {(report: Report, span: Span) => string}
 */
function ranksText(report, [first, end]) {
    const {jobs, total, ownJob} = report, noun = !ownJob ? TERMS.rank : ownJob.has_ranks ? "Rank" : "Process";
    const from = rankAtRow(report, first), last = rankAtRow(report, end - 1);
    const text = last - from < end - first ? rangeText(noun, from, last)
        : `${countText(end - first)} of the ${rangeText(noun.toLowerCase(), from, last)}`;
    const job = total.jobs > 1 && !ownJob && jobs.find(job => job.firstRank <= first && end <= job.firstRank + job.ranks);
    if (!job)
        return text;
    const own = rangeText(job.has_ranks ? "rank" : "process", first - job.firstRank, end - 1 - job.firstRank);
    return `${text} (${job.component}, ${own})`;
}
