/* When the jobs of a workflow ran. Each component has a lane, in which jobs that overlap stand below each other. */

const MAX_LANES = 40, LANE_HEIGHT = 26, ROW_HEIGHT = 12, USUAL_LANE_LIMIT = 170, LEAST_BAR = 3, BAR_REACH = 10;

/** @typedef {{job: ListedJob, from: number, to: number}} Stay */

/**
 * Gives each stay, in order of start, the first row that is free. A stay takes at least `least` of the axis.
 * @type {(stays: Stay[], least: number) => {rows: number[], count: number}}
 */
function packRows(stays, least) {
    /** @type {number[]} */
    const ends = [];
    const rows = stays.map(({from, to}) => {
        const free = ends.findIndex(end => end <= from + 1e-3 * least), row = free < 0 ? ends.length : free;
        ends[row] = Math.max(to, from + least);
        return row;
    });
    return {rows, count: ends.length};
}

/**
 * The components of the leading jobs get lanes, in order of start, and the others share the last.
 * @type {(stays: Stay[]) => {name: string, stays: Stay[]}[]}
 */
function lanesOf(stays) {
    const names = [...new Set(stays.map(({job}) => job.component))];
    const own = names.slice(0, names.length > MAX_LANES ? MAX_LANES - 1 : MAX_LANES);
    const inOrder = [...stays].sort((a, b) => a.from - b.from), rest = inOrder.filter(({job}) => !own.includes(job.component));
    return [...own.map(name => ({name, stays: inOrder.filter(({job}) => job.component === name)}))
                .sort((a, b) => a.stays[0].from - b.stays[0].from),
            ...rest.length ? [{name: counted(names.length - own.length, "other"), stays: rest}] : []];
}

/** @type {(workflow: Workflow, job: ListedJob) => string} */
const jobTip = ({liesApart, origin}, job) => tipText(shortened(job.command ?? job.component, 150),
    liesApart ? `Started at ${dateText(job.start)}`
        : `Started after ${secondsText(Math.max(0, Number(((job.start ?? 0) - origin).toFixed(5))))}, at ${dateText(job.start)}`,
    `Run time: ${secondsText(job.run_seconds)}`, `${TERMS.ranks}: ${countText(job.ranks)}`,
    `${TERMS.io}: ${secondsText(job.io_seconds)}`, ...sidesLines([job.bytes_read, job.bytes_written]),
    hasFailed(job) && `Failed: ${failureOf(job)}`);

/** @type {(report: Report, workflow: Workflow) => Child[]} */
function timeline(report, workflow) {
    const origin = workflow.liesApart ? 0 : workflow.origin;
    const stays = workflow.jobs.flatMap(job => job.start && job.start < 1e11 && job.ranks
        ? [{job, from: job.start - origin, to: job.start - origin + Math.min(job.run_seconds ?? 0, 1e9)}] : []);
    if (!stays.length)
        return [note(`When the jobs started is ${NOT_RECORDED}.`)];
    const first = Math.min(...stays.map(stay => stay.from)), length = Math.max(...stays.map(stay => stay.to)) - first || 1;
    const across = workflow.liesApart ? calendarAxis(first - length / 100, first + 1.01 * length)
        : timeAxis(first < length / 1000 ? 0 : first, first + 1.005 * length);
    let height = 0;
    const lanes = lanesOf(stays).reverse().map(lane => {
        const {count} = packRows(lane.stays, length / 400), low = height;
        height += Math.max(LANE_HEIGHT, 8 + Math.min(count * ROW_HEIGHT, Math.max(USUAL_LANE_LIMIT, 1.5 * count)));
        return {...lane, low, high: height};
    });

    /** @type {(plot: Plot) => Readout} */
    function draw(plot) {
        const {from, to} = plot.across, pixel = (to - from) / (plot.right - plot.left);
        const bars = lanes.flatMap(({stays, low, high}) => {
            const shown = stays.filter(stay => stay.to >= from && stay.from < to);
            const {rows, count} = packRows(shown, LEAST_BAR * pixel), pitch = Math.min((high - low - 8) / count, LANE_HEIGHT);
            const top = (low + high + count * pitch) / 2;
            plot.area.append(svg("line", {class: "rule", x1: plot.left, x2: plot.right, y1: plot.y(high), y2: plot.y(high)}));
            return shown.map((stay, n) => ({...stay, to: Math.max(stay.to, stay.from + LEAST_BAR * pixel),
                                            y: top - (rows[n] + 0.5) * pitch, half: Math.max(0.4 * pitch, pitch / 2 - 1)}));
        });
        /** @type {(bar: typeof bars[0]) => string} */
        function outline(bar) {
            const end = Math.max(Math.min(bar.to - 0.7 * pixel, to), from + pixel, bar.from);
            const {x, y, width, height} = plot.box(Math.max(bar.from, from), end, bar.y - bar.half, bar.y + bar.half);
            return `M${x} ${y}h${width}v${height}h${-width}z`;
        }
        for (const failed of [false, true])
            plot.area.append(svg("path", {class: failed ? "job failed" : "job",
                                          d: bars.filter(bar => hasFailed(bar.job) === failed).map(outline).join("")}));
        /** @type {(x: number, y: number) => ListedJob | undefined} */
        const jobAt = (x, y) => bars.map(bar => ({job: bar.job, distance: Math.hypot(
                Math.max(bar.from - x, x - bar.to, 0) / pixel, Math.max(Math.abs(y - bar.y) - bar.half, 0))}))
            .filter(({distance}) => distance < BAR_REACH).sort((a, b) => a.distance - b.distance)[0]?.job;
        return {
            stops: bars.map(bar => /** @type {Point} */ ([(Math.max(bar.from, from) + Math.min(bar.to, to)) / 2, bar.y]))
                .sort((a, b) => b[1] - a[1]),
            describe(x, y) {
                const job = jobAt(x, y);
                return job ? jobTip(workflow, job) : "";
            },
            open(x, y) {
                const job = jobAt(x, y);
                return job ? listedJobDetails(report, job) : null;
            }};
    }

    const up = {title: "", from: 0, to: height, labels: lanes.map(({name}) => shortened(name, 28)),
                ticks: () => lanes.map(({low, high}, n) => /** @type {[number, string]} */ ([(low + high) / 2, up.labels[n]]))};
    return [stays.some(({job}) => hasFailed(job)) && legend([["var(--read)", "Ran to its end"], [COLOURS.sync, "Failed"]]),
            chart({name: "The jobs over time", across, up, height, isMap: true, draw}),
            workflow.liesApart && note("No job runs for most of this time, so the other charts show each job in its own time."),
            stays.length < report.total.jobs && note(`This shows ${countText(stays.length)} of ` +
                `${counted(report.total.jobs, "job")}: those that the table of jobs lists with a start.`)];
}
