/* Several jobs: their timeline, the graph of who fed whom, and their tables. */

const MAX_LANES = 40;
const NODE = {width: 170, height: 48, column: 310, row: 78};

/** @type {(report: Report) => Child[]} */
function timeline({jobs, components, component_count, span, total}) {
    const lanes = components.slice(0, MAX_LANES).map(component => component.name).reverse();
    const timed = jobs.filter(job => job.start && job.start > 0 && lanes.includes(job.component));
    if (!timed.length || !span)
        return [note(`When the jobs started is ${NOT_RECORDED}.`)];
    const chart = plot(timeAxis(0, span), {title: "", from: 0, to: lanes.length,
                                           labels: lanes.map(lane => shortened(lane, 21))},
                       {height: 50 + 28 * lanes.length, left: 150});
    for (const job of timed) {
        const low = lanes.indexOf(job.component), end = job.delay + Math.max(job.run_seconds ?? 0, span / 400);
        const tip = tipText(shortened(job.command ?? job.component, 150),
                            `Started after ${secondsText(job.delay)}, at ${dateText(job.start)}`,
                            `Run time: ${secondsText(job.run_seconds)}`, `Ranks: ${countText(job.ranks)}`,
                            `I/O on the slowest rank: ${secondsText(job.most_io.io_seconds)}`);
        chart.root.append(svg("rect", {...chart.box(job.delay, end, low + 0.14, low + 0.86), rx: 2, fill: "#51708f",
                                       "fill-opacity": 0.7, stroke: "#51708f", "data-tip": tip}));
    }
    return [chart.element, shortfallNote(lanes.length, component_count, "component") ||
        shortfallNote(timed.length, total.jobs, "job")];
}

/** @typedef {Flow & {producer: number, consumer: number}} Edge A flow with the numbers of its components. */

/**
 * Each component stands to the right of those that fed it. In a cycle, the one that started first leads.
 * @type {(flows: Edge[]) => Map<number, {x: number, y: number}>}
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
        return {d: `M${left} ${start}C${x} ${start} ${x} ${end} ${right} ${end}`, x,
                y: (start + end) / 2 + (start === end ? -8 : 4)};
    }
    const left = from.x + 0.65 * NODE.width, right = to.x + 0.35 * NODE.width;
    const start = from.y + NODE.height, end = to.y + NODE.height + 10, dip = Math.max(start, end) + 46;
    return {d: `M${left} ${start}C${left} ${dip} ${right} ${dip} ${right} ${end}`, x: (left + right) / 2,
            y: (start + end + 6 * dip) / 8 + 16};
}

/** @type {(flow: Flow) => string} */
const flowTip = ({from, to, bytes, messages, message_bytes, file_count, files}) => tipText(`${from} → ${to}`,
    messages > 0 && `${bytesText(message_bytes)} in ${counted(messages, "MPI message")}`,
    file_count > 0 && `${bytesText(bytes - message_bytes)} read from ${counted(file_count, "file")}`,
    ...files, file_count > files.length && "…");

/** @type {(report: Report) => Child[]} */
function flowGraph({flows: listed, flow_count, components}) {
    const numbers = new Map(components.map(({name}, number) => [name, number]));
    const all = listed.map(flow => ({...flow, producer: numbers.get(flow.from) ?? -1,
                                     consumer: numbers.get(flow.to) ?? -1}))
        .filter(({producer, consumer}) => producer >= 0 && consumer >= 0);
    if (!all.length)
        return [note("No component was seen to read a file that another had written.")];
    const flows = [...all].sort((a, b) => b.bytes - a.bytes).slice(0, MAX_LANES), places = placeNodes(flows);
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
        root.append(svg("g", {"data-tip": flowTip(flow)},
            svg("path", {d, fill: "none", stroke: COLOURS.read, "marker-end": "url(#arrow)",
                         "stroke-width": 1.5 + 4.5 * Math.sqrt(ratio(flow.bytes, flows[0].bytes) ?? 0)}),
            label(x, y, "middle", `${bytesText(flow.bytes)}, ${flow.file_count ? counted(flow.file_count, "file") : "MPI"}`,
                  {class: "over"})));
    for (const [member, {x, y}] of places) {
        const {name, run_seconds, ranks, bytes_read, bytes_written} = components[member];
        const middle = x + NODE.width / 2;
        root.append(svg("g", {"data-tip": tipText(name, ...sidesLines([bytes_read, bytes_written]))},
            svg("rect", {x, y, width: NODE.width, height: NODE.height, rx: 7, fill: "#eaf1f8", stroke: "#51708f"}),
            label(middle, y + 20, "middle", shortened(name, 21), {class: "strong"}),
            label(middle, y + 37, "middle", `${secondsText(run_seconds)}, ${counted(ranks, "rank")}`)));
    }
    return [element, shortfallNote(flows.length, flow_count, "flow")];
}

/** @type {(report: Report) => Child[] | null} */
const workflowView = report => report.total.jobs < 2 ? null : [
    html("h3", {}, "Timeline"), ...timeline(report),
    html("h3", {}, "Data flow"), ...flowGraph(report),
    html("h3", {}, "Components"), table(report.components, [
        ["Component", component => component.name],
        ["Jobs", component => component.jobs, countText],
        ["Ranks", component => component.ranks, countText],
        ["Run time", component => component.run_seconds, secondsText],
        ["I/O, slowest rank", component => component.io_seconds, secondsText],
        ["MPI, slowest rank", component => component.mpi_seconds, secondsText],
        ["Read", component => component.bytes_read, bytesText],
        ["Written", component => component.bytes_written, bytesText],
    ]), shortfallNote(report.components.length, report.component_count, "component")];

/** @type {(report: Report) => Child[] | null} */
const jobsView = ({jobs, total}) => total.jobs < 2 ? null : [table(jobs, [
    ["Component", job => job.component],
    ["Command", job => job.command && shortened(job.command, 120)],
    ["Job", job => job.job_id, String],
    ["Started", job => job.start, dateText],
    ["Ranks", job => job.ranks, countText],
    ["Run time", job => job.run_seconds, secondsText],
    ["I/O, slowest rank", job => job.most_io.io_seconds, secondsText],
    ["Read", job => job.bytes_read, bytesText],
    ["Written", job => job.bytes_written, bytesText],
], {sortedBy: "Run time"}), shortfallNote(jobs.length, total.jobs, "job")];
