/* Several jobs: their timeline, the graph of who fed whom, and their tables. */

const MOST_LANES = 40;
const NODE = {width: 170, height: 48, column: 310, row: 78};

/** @type {(report: Report) => Child[]} */
function timeline({jobs, components, componentCount, span, total}) {
    const lanes = components.slice(0, MOST_LANES);
    const timed = jobs.filter(job => job.start !== null && job.component < lanes.length);
    if (!timed.length || !span)
        return [note(`When the jobs started is ${NOT_RECORDED}.`)];
    const chart = plot(timeAxis(0, span), {title: "", from: 0, to: lanes.length,
                                           labels: lanes.map(lane => shortened(lane.name, 21)).reverse()},
                       {height: 50 + 28 * lanes.length, left: 150});
    for (const job of timed) {
        const low = lanes.length - 1 - job.component, end = job.delay + Math.max(job.runTime ?? 0, span / 400);
        const tip = tipText(shortened(job.command ?? lanes[job.component].name, 150),
                            `Started after ${secondsText(job.delay)}, at ${dateText(job.start)}`,
                            `Run time: ${secondsText(job.runTime)}`, `Ranks: ${countText(job.ranks)}`,
                            `I/O on the slowest rank: ${secondsText(ioTime(job.slowestIo))}`);
        chart.root.append(svg("rect", {...chart.box(job.delay, end, low + 0.14, low + 0.86), rx: 2, fill: "#51708f",
                                       "fill-opacity": 0.7, stroke: "#51708f", "data-tip": tip}));
    }
    return [chart.element, shortfallNote(lanes.length, componentCount, "component") ||
        shortfallNote(timed.length, total.jobs, "job")];
}

/**
 * Each component stands to the right of those that fed it. In a cycle, the one that started first leads.
 * @type {(flows: Flow[]) => Map<number, {x: number, y: number}>}
 */
function placeNodes(flows) {
    const waiting = [...new Set(flows.flatMap(flow => [flow.producer, flow.consumer]))].sort((a, b) => a - b);
    /** @type {Map<number, {x: number, y: number}>} */
    const places = new Map();
    /** @type {(member: number) => number[]} */
    const feeders = member => flows.filter(flow => flow.consumer === member).map(flow => flow.producer);
    while (waiting.length) {
        const ready = waiting.findIndex(member => feeders(member).every(feeder => places.has(feeder)));
        const [member] = waiting.splice(Math.max(ready, 0), 1);
        const x = greatest([2, ...feeders(member).map(feeder => (places.get(feeder)?.x ?? -Infinity) + NODE.column)]);
        places.set(member, {x, y: 4 + NODE.row * [...places.values()].filter(place => place.x === x).length});
    }
    return places;
}

/**
 * An edge between neighbouring columns runs from side to side. Any other dips below its nodes, and past those between.
 * @type {(from: {x: number, y: number}, to: {x: number, y: number}) => {d: string, x: number, y: number}}
 */
function edgeCourse(from, to) {
    if (to.x - from.x === NODE.column) {
        const left = from.x + NODE.width, right = to.x - 10, x = (left + right) / 2;
        const [start, end] = [from.y, to.y].map(y => y + NODE.height / 2);
        return {d: `M${left} ${start}C${x} ${start} ${x} ${end} ${right} ${end}`, x, y: (start + end) / 2 + (start === end ? -8 : 4)};
    }
    const left = from.x + 0.65 * NODE.width, right = to.x + 0.35 * NODE.width;
    const start = from.y + NODE.height, end = to.y + NODE.height + 10, dip = Math.max(start, end) + 46;
    return {d: `M${left} ${start}C${left} ${dip} ${right} ${dip} ${right} ${end}`, x: (left + right) / 2,
            y: (start + end + 6 * dip) / 8 + 16};
}

/** @type {(flow: Flow, components: Component[]) => string} */
const flowTip = ({producer, consumer, bytes, fileCount, files}, components) =>
    tipText(`${components[producer].name} → ${components[consumer].name}`,
            `${bytesText(bytes)} read from ${counted(fileCount, "file")}`, ...files, fileCount > files.length && "…");

/** @type {(report: Report) => Child[]} */
function flowGraph({flows: all, flowCount, components}) {
    if (!all.length)
        return [note("No component was seen to read a file that another had written.")];
    const flows = [...all].sort((a, b) => b.bytes - a.bytes).slice(0, MOST_LANES), places = placeNodes(flows);
    const edges = flows.map(flow => {
        const [from, to] = [flow.producer, flow.consumer].map(member => places.get(member) ?? {x: 0, y: 0});
        return {flow, ...edgeCourse(from, to)};
    });
    const nodes = [...places.values()];
    const bottom = greatest([...nodes.map(({y}) => y + NODE.height), ...edges.map(({y}) => y)]);
    const {root, element} = drawing(greatest(nodes.map(({x}) => x)) + NODE.width + 4, bottom + 8,
                                    "Data flow between components");
    root.append(svg("marker", {id: "arrow", markerUnits: "userSpaceOnUse", markerWidth: 12, markerHeight: 14, refX: 2,
                               refY: 7, orient: "auto"}, svg("path", {d: "M0 0L12 7L0 14z", fill: COLOURS.read})));
    for (const {flow, d, x, y} of edges)
        root.append(svg("g", {"data-tip": flowTip(flow, components)},
            svg("path", {d, fill: "none", stroke: COLOURS.read, "marker-end": "url(#arrow)",
                         "stroke-width": 1.5 + 4.5 * Math.sqrt(ratio(flow.bytes, flows[0].bytes) ?? 0)}),
            label(x, y, "middle", `${bytesText(flow.bytes)}, ${counted(flow.fileCount, "file")}`, {class: "over"})));
    for (const [member, {x, y}] of places) {
        const {name, runTime, ranks, bytes} = components[member], middle = x + NODE.width / 2;
        root.append(svg("g", {"data-tip": tipText(name, ...sidesLines(bytes))},
            svg("rect", {x, y, width: NODE.width, height: NODE.height, rx: 7, fill: "#eaf1f8", stroke: "#51708f"}),
            label(middle, y + 20, "middle", shortened(name, 21), {class: "strong"}),
            label(middle, y + 37, "middle", `${secondsText(runTime)}, ${counted(ranks, "rank")}`)));
    }
    return [element, shortfallNote(flows.length, flowCount, "flow")];
}

/** @type {(report: Report) => Child[] | null} */
const workflowView = report => report.total.jobs < 2 ? null : [
    html("h3", {}, "Timeline"), ...timeline(report),
    html("h3", {}, "Data flow"), ...flowGraph(report),
    html("h3", {}, "Components"), table(report.components, [
        ["Component", component => component.name],
        ["Jobs", component => component.jobs, countText],
        ["Ranks", component => component.ranks, countText],
        ["Run time", component => component.runTime, secondsText],
        ["I/O, slowest rank", component => component.ioTime, secondsText],
        ["MPI, slowest rank", component => component.mpiTime, secondsText],
        ["Read", component => component.bytes[0], bytesText],
        ["Written", component => component.bytes[1], bytesText],
    ]), shortfallNote(report.components.length, report.componentCount, "component")];

/** @type {(report: Report) => Child[] | null} */
const jobsView = ({jobs, components, total}) => total.jobs < 2 ? null : [table(jobs, [
    ["Component", job => components[job.component].name],
    ["Command", job => job.command && shortened(job.command, 120)],
    ["Job", job => job.id, String],
    ["Started", job => job.start, dateText],
    ["Ranks", job => job.ranks, countText],
    ["Run time", job => job.runTime, secondsText],
    ["I/O, slowest rank", job => ioTime(job.slowestIo), secondsText],
    ["Read", job => job.bytes[0], bytesText],
    ["Written", job => job.bytes[1], bytesText],
], "Run time"), shortfallNote(jobs.length, total.jobs, "job")];
