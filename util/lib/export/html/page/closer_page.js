/* Naming what is zoomed in on, and the command that makes a page of just that. */

/** @type {(report: Report) => number} */
const zoomedSeconds = report => zoom.time ? lengthOf(zoom.time) : report.shownSeconds;

/** @type {(report: Report) => string} */
function zoomText(report) {
    const ranks = zoom.ranks ?? report.shownRanks, who = ranksText(report, ranks);
    return `${spanText(zoom.time ?? [report.shownTime[0], report.shownTime[0] + report.shownSeconds], TIME_UNITS)}, ` +
        who[0].toLowerCase() + who.slice(1);
}

/** @type {(report: Report) => string} */
function zoomedPartText(report) {
    const shown = reportInZoom(report) ?? report;
    return (shown.ownJob ? `${shortened(shown.ownJob.component, 30)}, ` : "") + zoomText(shown);
}

/**
 * A word that a shell takes as it is. The page's data has a byte that is no part of UTF-8 as \xNN already.
 * @type {(word: string) => string}
 */
function shellWord(word) {
    if (/^[\w@%+:,./-]+$/.test(word))
        return word;
    if (visible(word) === word && !/\\x[89a-f][0-9a-f]/.test(word))
        return `'${word.replace(/'/g, "'\\''")}'`;
    return `$'${word.replace(/\\x[89a-f][0-9a-f]|[^ -&(-[\]-~]/gu, part => part.length > 2 ? part
        : Array.from(new TextEncoder().encode(part), byte => `\\x${byte.toString(16).padStart(2, "0")}`).join(""))}'`;
}

/**
 * The options count ranks and seconds within each job, so of several jobs this takes the one that fills most of the zoom.
 * @type {(report: Report) => Job | undefined}
 */
function zoomedJob({jobs, shownTime, shownRanks}) {
    /** @type {(span: Span, from: number, length: number) => number} */
    const overlap = (span, from, length) => lengthOf(cellSpan({from, step: length, count: 1}, 0, span));
    /** @type {(job: Job) => number} */
    const area = job => overlap(zoom.time ?? shownTime, job.delay, shownTime[0] + (job.run_seconds ?? 0)) *
        overlap(zoom.ranks ?? shownRanks, job.firstRank, job.ranks);
    return jobs.reduce((best, job) => area(job) > area(best) ? job : best, jobs[0]);
}

/**
 * A pattern for --path or --component that matches this name.
 * @type {(name: string) => string}
 */
const literalPattern = name => name.replace(/[*?[\\]/g, "[$&]").replace(/\[\\]/g, "[\\\\]");

/** @type {(path: string) => string} */
const inputWord = path => shellWord(/^-./.test(path) ? `./${path}` : path);

/** @type {(text: string) => HTMLElement} */
const commandLine = text => html("p", {class: "command"}, html("code", {class: "shell"}, text));

/** @type {(report: Report, options: string[]) => HTMLElement} */
const pageCommand = ({request: {inputs}}, options) =>
    commandLine(["lekha-report --html closer.html", ...options.map(shellWord), ...inputs?.map(inputWord) ?? ["LOG..."]].join(" "));

/** @type {(report: Report, job: Job | undefined) => string[]} */
function zoomOptions(report, job) {
    const {request, shownTime, shownRanks, hasWindowEnd, total} = report;
    const delay = job?.delay ?? 0, time = zoom.time ?? (shownTime[0] > delay || hasWindowEnd ? shownTime : null);
    const [firstRow, endRow] = zoom.ranks ?? shownRanks, own = {...report, ownJob: job};
    const first = rankAtRow(own, firstRow), end = rankAtRow(own, endRow - 1) + 1;
    const ranks = (request.ranks.length ? request.ranks
        : zoom.ranks && (first > 0 || end < (job?.ranks ?? Infinity)) ? [[0, Infinity]] : [])
        .map(([from, last]) => [Math.max(from, first), Math.min(last, end - 1)]).filter(([from, last]) => from <= last)
        .map(([from, last]) => from < last ? `${from}-${last}` : from);
    const decimals = time ? Math.min(9, Math.max(0, 4 - Math.floor(Math.log10(lengthOf(time))))) : 0;
    return [...job && (total.jobs > 1 || request.hasComponents) ? ["--component", literalPattern(job.component)] : [],
            ...(request.modules ?? []).flatMap(list => ["--module", list]),
            ...(request.paths ?? []).flatMap(pattern => ["--path", pattern]),
            ...time ? ["--time", time.map(end => Number(Math.max(0, end - delay).toFixed(decimals))).join(":")] : [],
            ...ranks.length ? ["--rank", ranks.join(",")] : []];
}

/** @typedef {{seconds: number, ranks: number}} CellSize */

/** @type {(grid: Grid) => CellSize} */
const cellOf = ({x, y}) => ({seconds: x.step, ranks: y.step});

/**
 * Appears after a zoom, under a chart whose finest cells have some size. `finestInLog` is in seconds, and is 0 if the
 * log has every call.
 * @type {(report: Report, cell: CellSize, finestInLog: number) => HTMLElement}
 */
const closerPage = (report, cell, finestInLog) => following(() => {
    const ranks = lengthOf(zoom.ranks ?? report.shownRanks);
    if (!zoom.time && ranks >= lengthOf(report.shownRanks))
        return [];
    const job = zoomedJob(report), logHasMore = cell.ranks > 1 || cell.seconds > 1.5 * finestInLog;
    const isFinest = zoomedSeconds(report) < 200 * cell.seconds || (cell.ranks > 1 && ranks < 64 * cell.ranks);
    return [html("div", {class: "callout"},
        html("p", {}, isFinest && html("b", {}, logHasMore ? "This page has no finer data. "
                                                           : "Neither this page nor the log has finer data. "),
             isFinest && !logHasMore && "A run with lekha-run --trace records every call. ",
             `This makes a page of just this part${report.total.jobs > 1 && job ? ` of ${job.component}` : ""}:`),
        pageCommand(reportOfJob(report, job), zoomOptions(report, job)))];
});
