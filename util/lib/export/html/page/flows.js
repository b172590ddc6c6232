/* Which component fed which: the graph, and the table of flows with their files. */

const MAX_DRAWN_FLOWS = 70, NAME_LETTERS = 22, LEAST_GRAPH_SCALE = 0.8, ROWS_OF_OPEN_FLOWS = 14;

/** @typedef {{name: string, flow: Flow, bytes: number, mapped: number, files: Amount, isFile?: boolean, parts?: FlowRow[]}} FlowRow */

/** @type {(flow: Flow) => string} */
const flowName = flow => `${flow.from} → ${flow.to}`;

/** @type {(flow: Flow) => string[]} */
const flowAmounts = ({bytes, bytes_mapped, messages, message_bytes, file_count}) => [
    ...messages ? [`${bytesText(message_bytes)} in ${counted(messages, "MPI message")}`] : [],
    ...file_count ? [`${bytesText(bytes - message_bytes)} read from ${counted(file_count, "file")}`] : [],
    ...bytes_mapped ? [`${bytesText(bytes_mapped)} mapped`] : []];

/**
 * Its files, the largest first, and rows for the bytes that they leave.
 * @type {(flow: Flow) => FlowRow[]}
 */
function partsOfFlow(flow) {
    /** @type {FlowRow[]} */
    const parts = flow.files.map(({name, bytes, bytes_mapped}) => ({name, flow, bytes, mapped: bytes_mapped, files: 1, isFile: true}));
    const others = flow.file_count - parts.length;
    if (others)
        parts.push({name: counted(others, "other file"), flow, files: others,
                    bytes: parts.reduce((left, part) => left - part.bytes, flow.bytes - flow.message_bytes),
                    mapped: parts.reduce((left, part) => left - part.mapped, flow.bytes_mapped)});
    if (flow.messages)
        parts.push({name: counted(flow.messages, "MPI message"), flow, bytes: flow.message_bytes, mapped: 0, files: 0});
    return parts;
}

/** @type {(report: Report, flows: Flow[], isPlain?: boolean) => HTMLElement} */
function flowTable(report, flows, isPlain = false) {
    /** @type {(row: FlowRow) => FileNode | undefined} As the consumer used it. */
    const fileOf = ({isFile, name, flow}) =>
        isFile ? report.tree.files.find(({path, file}) => path === name && file?.component === flow.to) : undefined;
    /** @type {FlowRow[]} */
    const rows = flows.map(flow => ({name: flowName(flow), flow, bytes: flow.bytes, mapped: flow.bytes_mapped,
                                     files: flow.file_count, parts: partsOfFlow(flow)}));
    let room = ROWS_OF_OPEN_FLOWS;
    const opened = new Set(rows.filter(row => (room -= Math.min(row.parts?.length ?? 0, FIRST_ROWS)) >= 0));
    return table(rows, [
        ["Flow and its files", row => row.parts ? row.name : `${flowName(row.flow)}: ${row.name}`],
        ["Passed on", row => row.bytes, bytesText],
        flows.some(flow => flow.bytes_mapped) && ["Mapped", row => row.mapped, bytesText],
        ["Files", row => row.files, countText],
    ], {isPlain, childrenOf: row => row.parts, nameInTree: row => row.name, startsOpen: row => opened.has(row),
        canOpen: row => !!fileOf(row), open: row => fileDetails(report, /** @type {FileNode} */ (fileOf(row)))});
}

/** @type {(report: Report, flow: Flow) => Details} */
const flowDetails = (report, flow) => ({kind: "Flow", title: flowName(flow),
    content: [html("p", {}, `${flowAmounts(flow).join("; ")}.`), flowTable(report, [flow], true)]});

/**
 * Takes the largest flow of each component first, so that a crowded graph loses edges before it loses nodes.
 * @type {(flows: Flow[]) => Flow[]}
 */
function flowsToDraw(flows) {
    const seen = new Set();
    const needed = new Set(flows.filter(({from, to}) => seen.size < seen.add(from).add(to).size));
    return [...needed, ...flows.filter(flow => !needed.has(flow))].slice(0, MAX_DRAWN_FLOWS);
}

/** @type {(name: string) => string[]} */
function nameLines(name) {
    const letters = [...shortened(visible(name), 2 * NAME_LETTERS)];
    if (letters.length <= NAME_LETTERS)
        return [letters.join("")];
    const breaks = letters.map((_, n) => n + 1).filter(n => /[ _/.-]/.test(letters[n - 1]) && n <= NAME_LETTERS + 2 &&
                                                            letters.length - n <= NAME_LETTERS + 2);
    const cut = breaks.pop() ?? Math.ceil(letters.length / 2);
    return [letters.slice(0, cut).join(""), letters.slice(cut).join("")];
}

/**
 * A part of the graph that can be reached by keyboard, and opens its details.
 * @type {(kind: string, tip: string, details: () => Details, ...children: Child[]) => SVGElement}
 */
function graphPart(kind, tip, details, ...children) {
    const part = svg("g", {class: kind, tabindex: 0, role: "button", "aria-label": tip, "data-tip": tip}, ...children);
    part.addEventListener("click", () => openDetails(details()));
    part.addEventListener("keydown", event => {
        if (event.key === "Enter" || event.key === " ") {
            event.preventDefault();
            openDetails(details());
        }
    });
    return part;
}

/** @type {(box: GraphBox, lines: string[], boldLines: number) => SVGElement[]} */
const textBox = ({x, y, width, height}, lines, boldLines) => [
    svg("rect", {x: x - width / 2, y: y - height / 2, width, height, rx: 6}),
    ...lines.map((line, n) => label(x, y + 4 + 15 * (n - (lines.length - 1) / 2), "middle", line,
                                    n < boldLines ? {class: "strong"} : {}))];

/** @type {(report: Report, flows: Flow[]) => HTMLElement} */
function flowGraph(report, flows) {
    /** @type {(lines: string[], boldLines: number, margin: number) => GraphSize} */
    const sizeOf = (lines, boldLines, margin) => ({height: 15 * lines.length + margin, width: 8 + margin +
        greatest(lines.map((line, n) => Math.ceil(textWidth(line, n < boldLines))))});
    const joined = new Set(flows.flatMap(({from, to}) => [from, to]));
    const names = [...new Set([...report.components.map(({name}) => name).filter(name => joined.has(name)), ...joined])];
    const nodes = names.map(name => {
        const component = report.components.find(component => component.name === name), title = nameLines(name);
        const hasRanks = report.jobs.some(job => job.component === name && job.has_ranks);
        const facts = component && secondsText(component.run_seconds) + (component.jobs > 1 ? `, ${counted(component.jobs, "job")}`
            : hasRanks ? `, ${counted(component.ranks, "rank")}` : "");
        return {name, component, lines: [...title, ...facts ? [facts] : []], boldLines: title.length};
    });
    const captions = flows.map(flow => [bytesText(flow.bytes || flow.bytes_mapped),
        !flow.bytes && flow.bytes_mapped ? "mapped" : flow.file_count ? counted(flow.file_count, "file") : "MPI"]);
    const sizes = nodes.map(({lines, boldLines}) => sizeOf(lines, boldLines, 16));
    const edges = flows.map((flow, n) => ({from: names.indexOf(flow.from), to: names.indexOf(flow.to),
                                           ...sizeOf(captions[n], 0, 2)}));
    const largest = greatest(flows.map(flow => flow.bytes + flow.bytes_mapped));

    /** @type {(layout: GraphLayout) => SVGElement} */
    const draw = ({width, height, nodes: boxes, edges: courses}) => svg("svg",
        {viewBox: `0 0 ${width} ${height}`, role: "group", "aria-label": "Data flow between components",
         style: `min-width: ${LEAST_GRAPH_SCALE * width}px; max-width: ${width}px`},
        ...nodes.map(({name, component, lines, boldLines}, n) => graphPart("node",
            tipText(name, ...component ? sidesLines([component.bytes_read, component.bytes_written]) : []),
            () => componentDetails(report, name), ...textBox(boxes[n], lines, boldLines))),
        ...flows.map((flow, n) => graphPart("edge",
            tipText(flowName(flow), ...flowAmounts(flow), ...flow.files.slice(0, 3).map(file => file.name),
                    flow.file_count > 3 && "…"),
            () => flowDetails(report, flow),
            svg("path", {class: "course", d: courses[n].path,
                         "stroke-width": 1.2 + 3.3 * Math.sqrt(ratio(flow.bytes + flow.bytes_mapped, largest) ?? 0)}),
            svg("path", {d: courses[n].arrow}), ...textBox(courses[n].label, captions[n], 0))));

    /* The graph runs to the right if it fits, and else in whichever direction is narrower. */
    const across = layOutGraph(sizes, edges, false), element = html("div", {class: "scroll graph"}, draw(across));
    /** @type {GraphLayout | undefined} */
    let down, shown = across;
    new ResizeObserver(([{contentRect}]) => requestAnimationFrame(() => {
        const fits = LEAST_GRAPH_SCALE * across.width <= contentRect.width;
        down = down ?? (fits ? undefined : layOutGraph(sizes, edges, true));
        const best = down && !fits && down.width < across.width ? down : across;
        if (best !== shown)
            refill(element, [draw(shown = best)]);
        element.scrollLeft = best === down ? (element.scrollWidth - element.clientWidth) / 2 : 0;
    })).observe(element);
    return element;
}

/** @type {(report: Report) => Child[]} */
function flowsView(report) {
    const {flows, flow_count} = report, drawn = flowsToDraw(flows);
    return !flows.length ? [note("No component was seen to read a file that another had written.")] : [
        flowGraph(report, drawn),
        drawn.length < flow_count && note(`The graph has ${countText(drawn.length)} of ${counted(flow_count, "flow")}: ` +
                                          "the largest of each component, and then the largest of the rest."),
        html("div", {id: "flows"}, flowTable(report, flows)), shortfallNote(flows.length, flow_count, "flow")];
}
