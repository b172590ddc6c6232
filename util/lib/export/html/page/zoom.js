/* The window of time and the range of ranks that all charts show. */

/** @typedef {{time: Span | null, ranks: Span | null, dates?: Span}} Zoom null stands for all that the page has. */

/** @type {Zoom} */
let zoom = {time: null, ranks: null};
/** @type {Zoom[]} */
const earlierZooms = [];
/** @type {WeakMap<Element, () => void>} */
const zoomListeners = new WeakMap();

/**
 * Calls `update` after each change of the zoom, for as long as the element is in the page.
 * @type {(element: Element, update: () => void) => void}
 */
function onZoom(element, update) {
    element.classList.add("follows");
    zoomListeners.set(element, update);
}

/**
 * An element whose content is made anew at each zoom.
 * @type {(draw: () => Child[]) => HTMLElement}
 */
function following(draw) {
    const element = html("div", {}, ...draw());
    onZoom(element, () => refill(element, draw()));
    return element;
}

/**
 * What follows the zoom may change its height, so the page scrolls to keep the chart or the list in use where it was.
 * @type {(next: Zoom) => void}
 */
function applyZoom(next) {
    const inUse = document.activeElement?.closest("main *"), top = inUse?.getBoundingClientRect().top ?? 0;
    zoom = next;
    for (const element of Array.from(document.querySelectorAll(".follows")))
        if (element.isConnected)
            zoomListeners.get(element)?.();
    if (inUse?.isConnected)
        scrollBy(0, inUse.getBoundingClientRect().top - top);
}

/** @type {(change: Partial<Zoom>) => void} */
function zoomTo(change) {
    const next = {...zoom, ...change};
    if (JSON.stringify(next) === JSON.stringify(zoom))
        return;
    if (Object.values(next).some(Boolean))
        earlierZooms.push(zoom);
    else
        earlierZooms.length = 0;
    applyZoom(next);
}

const zoomBack = () => applyZoom(earlierZooms.pop() ?? zoom);
const resetZoom = () => applyZoom(earlierZooms.splice(0)[0] ?? zoom);

/** @type {(axis: Axis) => Axis} */
function zoomed(axis) {
    const span = axis.follows && zoom[axis.follows];
    return span ? {...axis, from: span[0], to: span[1]} : axis;
}

/**
 * A bar at the foot of the window, which names the zoom and undoes it.
 * @type {(describe: () => string) => HTMLElement}
 */
function zoomBar(describe) {
    const text = html("span", {role: "status"});
    const bar = html("div", {id: "zoom", hidden: ""}, text, button("Back", zoomBack), button("Reset", resetZoom));
    onZoom(bar, () => {
        bar.hidden = !earlierZooms.length;
        refill(text, [`Zoomed to ${describe()}`]);
    });
    return bar;
}
