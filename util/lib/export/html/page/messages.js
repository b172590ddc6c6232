/* MPI: who sent to whom, who waited for whom, and the functions that were called. */

const EXACT_IN_A_FLOAT = 2 ** 24;

/** @type {(count: number) => string} */
const messagesText = count => (count < EXACT_IN_A_FLOAT ? "" : "about ") + counted(Math.ceil(count), "message");

/**
 * The senders follow the zoom, and the receivers are those whom they sent to.
 * @type {(report: Report, grid: Grid, which: number) => Child[]}
 */
function matrix(report, grid, which) {
    const end = report.shownRanks[1], side = grid.y.count > 64 ? 512 : grid.y.count > 8 ? 384 : 240;
    /** @type {Span[]} */
    const bounds = [[grid.x.from, Math.min(endOf(grid.x), grid.x.step > 1 && !report.selection ? end : Infinity)],
                    [grid.y.from, Math.min(endOf(grid.y), end)]];
    const [from, to] = zoom.ranks ? filledSpan(grid, [bounds[0], zoom.ranks], false) : bounds[0];
    const scaleKey = html("div", {class: "legend"}), receivers = {...report, rankRuns: []};
    return [chart({
        name: "Communication matrix", across: {title: "Receiving rank", from, to, isCells: true}, isMap: true,
        up: {...ranksOfPage(report), title: "Sending rank", from: bounds[1][0], to: bounds[1][1]},
        height: Math.min(side, innerWidth - 110), maxWidth: side + 82,
        draw: plot => {
            const view = viewOf(grid, [[from, to], spanOf(plot.up)], bounds, cellLimits(plot));
            const {colourOf, key} = colourScale(view.planes[which], which ? messagesText : bytesText);
            paint(plot, view, colourOf);
            refill(scaleKey, key);
            return {columns: view.x, rows: view.y, describe: (receiver, sender) => {
                const [bytes, messages] = amountsAt(view, receiver, sender);
                return tipText(`From: ${ranksText(report, cellSpan(view.y, cellAt(view.y, sender), spanOf(plot.up)))}`,
                               `To: ${ranksText(receivers, cellSpan(view.x, cellAt(view.x, receiver), bounds[0]))}`,
                               `${view.isExact ? "" : "About "}${bytesText(bytes)} in ${messagesText(messages)}`);
            }};
        }}), scaleKey, note("Messages from one rank to another, whatever the zoom in time; collectives are not in it." +
        (grid.x.step > 1 ? ` The finest cell is ${countText(grid.y.step)} by ${counted(grid.x.step, "rank")}.` : ""))];
}

/** @type {(report: Report) => Child[] | null} */
function messagesView(report) {
    const grid = report.messages;
    if (!grid)
        return null;
    return [switchable([["Bytes", "Messages"]], ([which]) => {
        const holder = html("div", {}, ...matrix(report, grid, which));
        let drawnFor = zoom.ranks;
        onZoom(holder, () => drawnFor !== zoom.ranks && refill(holder, matrix(report, grid, (drawnFor = zoom.ranks, which))));
        return [holder];
    })];
}

/** @type {(report: Report, mpi: Communication) => Child[]} */
function waitingView(report, {source, waiting_seconds, transfer_seconds, late_ranks, sizes, job}) {
    const basis = {sums: "Estimated from the calls' times", samples: "Estimated from samples", trace: "From the trace"};
    const delay = report.jobs.find(({number}) => number === job)?.delay ?? 0;
    const counts = [sizes.map(bin => bin.messages), sizes.map(bin => bin.collectives)];
    return [source && html("p", {}, "On the mean rank, ", html("b", {}, secondsText(waiting_seconds)),
                           " went to waiting for other ranks and ", html("b", {}, secondsText(transfer_seconds)),
                           ` to transfer. ${basis[source]}.`),
        late_ranks.length > 0 && html("ul", {}, ...late_ranks.map(({rank, component, seconds, from, until}) => html("li", {},
            `Rank ${rank}${report.component_count > 1 ? ` of ${component}` : ""} caused ` +
            `${percentText(ratio(seconds, waiting_seconds))} of the waiting`,
            from !== null && until !== null && from < until && html("span", {}, ", mostly from ",
                zoomLink({time: [delay + from, delay + until]}, spanText([from, until], TIME_UNITS)))))),
        counts.flat().some(Boolean) && titled("Sizes of messages",
            ...sizesChart(counts, ["Messages", "Collective calls"], [COLOURS.mpi, COLOURS.cpuWait]))];
}

/** @type {(report: Report) => Child[] | null} */
function mpiView(report) {
    const {mpi} = report, calls = itemsTable(report, "sites");
    return !mpi.length && !calls ? null : [
        ...mpi.length > 1 ? [switchable([mpi.map(({component, job}) => `${component} (job ${job})`)],
                                        ([choice]) => waitingView(report, mpi[choice]))]
            : mpi.flatMap(job => waitingView(report, job)),
        calls && titled("Calls", ...calls)];
}
