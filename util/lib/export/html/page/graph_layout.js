/*
 * Places the nodes, labels and edges of a graph. dagre puts nodes and labels in layers, and gives each edge a place of its
 * own in each layer that it passes. An edge here crosses a layer straight at that place and bends only between layers, so
 * it touches no node or label but its own.
 */

/** @typedef {GraphPoint & GraphSize} GraphBox The point is its centre. */
/** @typedef {GraphSize & {from: number, to: number}} GraphEdge It has the numbers of its nodes and the size of its label. */
/** @typedef {GraphSize & {nodes: GraphBox[], edges: {label: GraphBox, path: string, arrow: string}[]}} GraphLayout */

const ARROW_LENGTH = 9, ARROW_WIDTH = 10, PORT_SPACING = 14;

/**
 * Spreads the ends of edges along the sides of their nodes, in the order in which they leave, so that they do not cross.
 * @type {(courses: GraphPoint[][], edges: GraphEdge[], nodes: GraphBox[]) => void}
 */
function spreadEnds(courses, edges, nodes) {
    const ends = courses.flatMap((course, n) => [
        {node: nodes[edges[n].from], end: course[0], next: course[1]},
        {node: nodes[edges[n].to], end: course[course.length - 1], next: course[course.length - 2]}]);
    for (const node of nodes) {
        for (const side of [-1, 1]) {
            const own = ends.filter(end => end.node === node && Math.sign(end.next.x - node.x) === side)
                .sort((a, b) => a.next.y - b.next.y);
            const spacing = Math.min(PORT_SPACING, (node.height - 10) / own.length);
            own.forEach(({end}, place) => Object.assign(end,
                {x: node.x + side * node.width / 2, y: node.y + spacing * (place - (own.length - 1) / 2)}));
        }
    }
}

/**
 * The layers follow each other from left to right, or else from top to bottom.
 * @type {(sizes: GraphSize[], edges: GraphEdge[], runsDown: boolean) => GraphLayout}
 */
function layOutGraph(sizes, edges, runsDown) {
    /** @type {<T extends GraphSize & Partial<GraphPoint>>(box: T) => T} The work is done from left to right. */
    const turned = box => runsDown ? {...box, x: box.y, y: box.x, width: box.height, height: box.width} : {...box};
    /** @type {(x: number, y: number) => string} */
    const at = (x, y) => (runsDown ? [y, x] : [x, y]).map(value => value.toFixed(1)).join(" ");
    const graph = new dagre.graphlib.Graph();
    graph.setGraph({rankdir: "LR", nodesep: 16, edgesep: 10, ranksep: 68, marginx: 8, marginy: 8});
    sizes.forEach((size, n) => graph.setNode(`n${n}`, turned(size)));
    for (const {from, to, width, height} of edges)
        graph.setEdge(`n${from}`, `n${to}`, {...turned({width, height}), labelpos: "c"});
    dagre.layout(graph);

    const nodes = sizes.map((_, n) => graph.node(`n${n}`)), labels = edges.map(({from, to}) => graph.edge(`n${from}`, `n${to}`));
    const courses = labels.map(({points}) => points.map(point => ({...point}))), boxes = [...nodes, ...labels];
    spreadEnds(courses, edges, nodes);
    /** @type {(x: number) => number} */
    const halfOfLayer = x => greatest(boxes.map(box => Math.abs(box.x - x) < 1 ? box.width / 2 : 0));

    /** @type {(course: GraphPoint[], n: number) => {label: GraphBox, path: string, arrow: string}} */
    function drawn(course, n) {
        const layers = [nodes[edges[n].from], ...course.slice(1, -1), nodes[edges[n].to]].map(({x}) => x);
        const tip = course[course.length - 1], way = Math.sign(tip.x - course[0].x), base = tip.x - way * ARROW_LENGTH;
        const bends = course.slice(1).map(({y}, before) => {
            const from = layers[before] + way * (halfOfLayer(layers[before]) + (before ? 0 : ARROW_LENGTH)), fromY = course[before].y;
            const to = layers[before + 1] - way * (halfOfLayer(layers[before + 1]) +
                (before + 2 === course.length ? ARROW_LENGTH : 0));
            return `L${at(from, fromY)}C${at((from + to) / 2, fromY)} ${at((from + to) / 2, y)} ${at(to, y)}`;
        });
        return {label: turned(labels[n]), path: `M${at(course[0].x, course[0].y)}${bends.join("")}L${at(base, tip.y)}`,
                arrow: `M${at(tip.x, tip.y)}L${at(base, tip.y - ARROW_WIDTH / 2)}L${at(base, tip.y + ARROW_WIDTH / 2)}z`};
    }

    /* dagre's own size leaves out edges that pass outside all nodes. */
    const heights = [...courses.flat().map(({y}) => y), ...boxes.flatMap(({y, height}) => [y - height / 2, y + height / 2])];
    const shift = 8 - Math.min(...heights);
    for (const point of [...courses.flat(), ...boxes])
        point.y += shift;
    const {width, height} = turned({width: graph.graph().width, height: Math.max(...heights) + shift + 8});
    return {width, height, nodes: nodes.map(turned), edges: courses.map(drawn)};
}
