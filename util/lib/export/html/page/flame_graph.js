/* The time in I/O and MPI by call stack. The outermost frames are on top, and a frame is as wide as its time. */

const USER_FRAME = 2; /* LEKHA_FRAME_OF_USER. */
const FLAME_ROW = 19, MAX_FLAME_ROWS = 40;

/**
 * @typedef {object} FlameNode
 * @property {string} name
 * @property {number} seconds
 * @property {number} calls
 * @property {string} colour
 * @property {FlameNode | null} parent
 * @property {Map<string, FlameNode>} children
 * @property {CallSite} [site] Of a leaf, which is the call itself.
 */

/**
 * Without its line, the places in one function would tell the reader nothing, so they share a frame.
 * @type {(label: string) => string}
 */
const withoutOffset = label => label.replace(/ \(([^()]*)\+0x[0-9a-f]+\)$/, " ($1)");

/**
 * A program without symbols has only addresses. Unless `showsAll`, those that follow each other share its name.
 * @type {(frames: StackFrame[], showsAll: boolean) => [name: string, origin: number][]}
 */
function frameNames(frames, showsAll) {
    const names = frames.map(([, label]) => showsAll ? withoutOffset(label) : withoutOffset(label).replace(/\+0x[0-9a-f]+$/, ""));
    return frames.flatMap(([, label, origin], n) => names[n] === names[n - 1] && /\+0x[0-9a-f]+$/.test(label) ? []
        : [[names[n], origin]]);
}

/** @type {(text: string, pixels: number) => string} */
function cutToWidth(text, pixels) {
    if (pixels < 3 * LETTER_WIDTH)
        return "";
    const width = textWidth(text), letters = Math.floor(text.length * (pixels - 14) / width);
    return width <= pixels ? text : letters < 2 ? "" : `${text.slice(0, letters)}…`;
}

/**
 * Unless `showsAll`, a stack keeps only the user's own frames, or those of packages if it has none.
 * @type {(report: Report, isWanted: (site: CallSite) => boolean, showsAll: boolean) => FlameNode}
 */
function flameTree(report, isWanted, showsAll) {
    /** @type {(name: string, colour: string, parent: FlameNode | null) => FlameNode} */
    const made = (name, colour, parent) => ({name, colour, parent, seconds: 0, calls: 0, children: new Map()});
    const root = made("All", "var(--frame)", null), listed = report.callSites.map(() => [0, 0]);
    /** @type {(site: CallSite, frames: StackFrame[], seconds: number, calls: number) => void} */
    function add(site, frames, seconds, calls) {
        const path = [...report.component_count > 1 ? [[site.component, "var(--frame)"]] : [],
                      ...frameNames(frames, showsAll).map(([name, origin]) => [name,
                          origin === USER_FRAME ? "var(--own-frame)" : "var(--frame)"]),
                      [actionText(site), siteColour(site)]];
        let node = root;
        for (const [name, colour] of path) {
            const child = node.children.get(name) ?? made(name, colour, node);
            node.children.set(name, node = child);
        }
        node.site = node.site ?? site;
        for (let /** @type {FlameNode | null} */ at = node; at; at = at.parent) {
            at.seconds += seconds;
            at.calls += calls;
        }
    }
    for (const [number, frame, seconds, calls] of report.stacks) {
        const frames = stackOf(report, frame), highest = greatest(frames.map(([, , origin]) => origin));
        listed[number] = [listed[number][0] + seconds, listed[number][1] + calls];
        if (isWanted(report.callSites[number]))
            add(report.callSites[number], frames.filter(([, , origin]) => showsAll || origin === highest).reverse(),
                seconds, calls);
    }
    report.callSites.forEach((site, number) => {
        const rest = site.total_seconds - listed[number][0];
        if (isWanted(site) && rest > 1e-4 * site.total_seconds)
            add(site, [[-1, site.place, 0]], rest, Math.max(0, site.calls - listed[number][1]));
    });
    return root;
}

/**
 * The boxes that are wide enough to see, with the focus and its callers at full width. Widths are parts of 1.
 * @type {(focus: FlameNode) => {node: FlameNode, row: number, from: number, to: number}[]}
 */
function flameBoxes(focus) {
    const above = [];
    for (let node = focus.parent; node && above.length < 3; node = node.parent)
        above.unshift(node);
    const boxes = [...above, focus].map((node, row) => ({node, row, from: 0, to: 1}));
    for (let next = above.length; next < boxes.length; next++) {
        let {node, row, from} = boxes[next];
        for (const child of [...node.children.values()].sort((a, b) => b.seconds - a.seconds))
            if (child.seconds > focus.seconds / 1000 && row + 1 < MAX_FLAME_ROWS)
                boxes.push({node: child, row: row + 1, from, to: from += child.seconds / focus.seconds});
    }
    return boxes;
}

/** @type {(report: Report, root: FlameNode, focus: FlameNode, refocus: (node: FlameNode) => void) => HTMLElement} */
function flameChart(report, root, focus, refocus) {
    const boxes = flameBoxes(focus), rows = greatest(boxes.map(({row}) => row)) + 1;
    /** @type {(x: number, y: number) => FlameNode | undefined} */
    const nodeAt = (x, y) => boxes.find(({row, from, to}) => row === Math.floor(rows - y) && from <= x && x < to)?.node;
    return chart({
        name: "Flame graph", across: {title: "", from: 0, to: 1}, up: {title: "", from: 0, to: rows}, hasNoAxes: true,
        height: FLAME_ROW * rows,
        draw: plot => {
            for (const {node, row, from, to} of boxes) {
                const text = cutToWidth(node.name, plot.x(to) - plot.x(from) - 6), low = rows - row - 1;
                plot.area.append(svg("rect", {...plot.box(from, to, low, low + 1), class: "flame", style: `fill: ${node.colour}`}));
                if (text)
                    plot.area.append(svg("svg", plot.box(from, to, low, low + 1), label(4, FLAME_ROW - 5, "start", text,
                        {class: !node.site ? "plain" : node.colour === COLOURS.read ? "on-dark" : "on-light"})));
            }
            return {
                stops: boxes.map(({row, from, to}) => [(from + to) / 2, rows - row - 0.5]),
                describe: (x, y) => {
                    const node = nodeAt(x, y);
                    return !node ? "" : tipText(node.name, `${secondsText(node.seconds)} on ${TERMS.allRanks} together ` +
                        `(${percentText(node.seconds / root.seconds)})`, counted(Math.round(node.calls), "call"));
                },
                open: (x, y) => {
                    const node = nodeAt(x, y);
                    if (node && !node.site)
                        refocus(node === focus ? root : node);
                    return node?.site ? siteDetails(report, node.site) : null;
                }};
        }});
}

/** @type {(report: Report) => Child[]} */
function flameGraph(report) {
    const kinds = new Set(report.callSites.map(site => site.operation === MPI_CALL));
    const lists = [["Own code", "All frames"], ...kinds.size > 1 ? [["I/O and MPI", "I/O", "MPI"]] : []];
    return [switchable(lists, ([showsAll, kind]) => {
        const root = flameTree(report, site => !kind || (site.operation === MPI_CALL) === (kind === 2), !!showsAll);
        const holder = html("div", {class: "flames"});
        /** @type {(focus: FlameNode) => HTMLElement} */
        function show(focus) {
            const graph = flameChart(report, root, focus, node => show(node).focus({preventScroll: true}));
            refill(holder, [graph, focus !== root && button("Show all stacks", () => show(root))]);
            return graph;
        }
        return [root.seconds > 0 && show(root) && holder];
    }), note(`Callers are on top, and a frame is as wide as the time in I/O and MPI below it, summed over ${TERMS.allRanks}. ` +
             "Choose a frame to widen it, or a coloured call for its details.")];
}
