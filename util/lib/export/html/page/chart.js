/* The frame of every chart with axes. It is drawn at its real width, and again when that or the zoom changes. */

/**
 * @typedef {object} Plot
 * @property {Axis} across As it is shown, after the zoom.
 * @property {Axis} up
 * @property {(value: number) => number} x
 * @property {(value: number) => number} y
 * @property {(from: number, to: number, low: number, high: number) => Attributes} box Those of a rect.
 * @property {number} left This and the next three are the edges of the area between the axes, in pixels.
 * @property {number} right
 * @property {number} top
 * @property {number} bottom
 * @property {number} width Of the whole chart.
 * @property {SVGElement} area For the data. It is cut off at the axes.
 * @property {SVGElement} root For what stands in the margins.
 * @property {HTMLElement} backdrop As large as the area and behind it, for a canvas.
 */

/**
 * What the pointer and the keyboard find in a chart. Points are in the units of its axes.
 * @typedef {object} Readout
 * @property {(x: number, y: number) => string} describe A tipText, or "" where there is nothing.
 * @property {(y: number) => string} [describeRow] The same for a whole row, which the key End asks for.
 * @property {(x: number, y: number) => Details | null} [open] For a click, and for Enter.
 * @property {Cells} [columns] The steps of the arrow keys, and the edges that a zoom snaps to.
 * @property {Cells} [rows]
 * @property {[x: number, y: number][]} [stops] In place of those, the points that the arrow keys visit.
 */

/**
 * @typedef {object} ChartPlan
 * @property {string} name For screen readers.
 * @property {Axis} across Without a title, it has no labels either.
 * @property {Axis | ((across: Axis, pixels: number) => Axis)} up A function gets the zoomed axis and its length.
 * @property {number} height Of the area between the axes.
 * @property {(width: number) => number} [right] The right margin, for a chart of this width.
 * @property {number} [maxWidth]
 * @property {boolean} [isMap] It has no rules across the data.
 * @property {boolean} [hasNoAxes]
 * @property {(plot: Plot) => Readout} draw
 */

const CHART_TOP = 9, USUAL_LEFT = 66;
let clipPaths = 0;

/** @type {(plan: ChartPlan, width: number) => Plot} */
function emptyPlot(plan, width) {
    const labels = typeof plan.up === "function" ? undefined : plan.up.labels;
    const left = Math.round(labels ? Math.min(14 + LETTER_WIDTH * greatest(labels.map(text => text.length)), 0.36 * width)
        : plan.hasNoAxes ? 0 : USUAL_LEFT);
    const right = width - (plan.right?.(width) ?? (plan.hasNoAxes ? 0 : 16)), top = CHART_TOP, bottom = top + plan.height;
    const across = zoomed(plan.across), up = zoomed(typeof plan.up === "function" ? plan.up(across, right - left) : plan.up);
    /** @type {Plot["x"]} */
    const x = value => left + (value - across.from) / (across.to - across.from) * (right - left);
    /** @type {Plot["y"]} */
    const y = value => bottom - (value - up.from) / (up.to - up.from) * (bottom - top);
    /** @type {Plot["box"]} */
    const box = (from, to, low, high) => ({x: x(from), width: x(to) - x(from), y: y(high), height: y(low) - y(high)});
    const id = `clip${clipPaths++}`;
    const root = svg("svg", {viewBox: `0 0 ${width} ${bottom + (across.title ? 45 : 7)}`, "aria-hidden": "true"},
                     svg("clipPath", {id}, svg("rect", box(across.from, across.to, up.from, up.to))));
    const backdrop = html("div", {class: "backdrop", style: `left: ${100 * left / width}%; ` +
        `width: ${100 * (right - left) / width}%; margin-top: ${100 * top / width}%; ` +
        `aspect-ratio: ${right - left} / ${plan.height}`});
    return {across, up, x, y, box, left, right, top, bottom, width, root, backdrop,
            area: svg("g", {"clip-path": `url(#${id})`})};
}

/** @type {(plan: ChartPlan, width: number) => {plot: Plot, readout: Readout}} */
function drawChart(plan, width) {
    const plot = emptyPlot(plan, width), {root, across, up, left, top, bottom, right} = plot;
    if (!plan.hasNoAxes)
        root.append(...axisUp(plot, !plan.isMap), ...across.title ? axisAcross(plot) : [],
                    svg("path", {class: "frame", d: `M${left - 0.5} ${top}V${bottom + 0.5}H${right}`}));
    root.append(plot.area);
    const readout = plan.draw(plot);
    root.append(svg("rect", {...plot.box(across.from, across.to, up.from, up.to), class: "cover"}));
    return {plot, readout};
}

/* A canvas does not follow the style by itself. */
DARK_SCHEME.addEventListener("change", () =>
    document.querySelectorAll(".chart").forEach(element => element.dispatchEvent(new Event("redraw"))));

/** @type {(plan: ChartPlan) => HTMLElement} */
function chart(plan) {
    const follows = plan.across.follows || (typeof plan.up !== "function" && plan.up.follows);
    const element = html("div", {
        class: follows ? "chart zooms" : "chart", tabindex: 0, role: "application",
        style: `max-width: ${plan.maxWidth ?? 2000}px; min-height: ${CHART_TOP + plan.height + (plan.across.title ? 45 : 7)}px`,
        "aria-label": `${visible(plan.name)}. The arrow keys read its values` + (follows ? ", and plus zooms in." : ".")});
    const attach = chartInput(element);
    let width = 0;
    const redraw = () => {
        if (!width)
            return;
        const {plot, readout} = drawChart(plan, width);
        element.replaceChildren(plot.backdrop, plot.root);
        attach(plot, readout);
    };
    new ResizeObserver(([{contentRect}]) => {
        if (contentRect.width && Math.max(200, Math.round(contentRect.width)) !== width) {
            width = Math.max(200, Math.round(contentRect.width));
            redraw();
        }
    }).observe(element);
    if (follows)
        onZoom(element, redraw);
    element.addEventListener("redraw", redraw);
    return element;
}
