/* How a table's cells look, and what becomes of a table that is wider than its place. */

const LONG_CELL = 24, TALL_CELL = 160;

/**
 * A long name breaks after its slashes rather than inside a word.
 * @type {(text: string) => Child[]}
 */
const breakable = text => (text.match(/[^/]+\/*|\/+/g) ?? []).flatMap((part, index) => index ? [html("wbr"), part] : [part]);

/**
 * `wrap` makes a link of a text.
 * @type {(title: string, value: Amount | string, write: Column<never>[2], wrap: ((...text: Child[]) => Child) | null) => HTMLElement}
 */
function tableCell(title, value, write, wrap) {
    const named = {"data-title": title};
    if (value === null)
        return html("td", {...named, class: write ? "absent" : "name absent"}, wrap ? wrap(NOT_RECORDED) : NOT_RECORDED);
    if (typeof value === "number" && write)
        return html("td", write === bytesText ? {...named, "data-tip": counted(value, "byte")} : named, write(value));
    const text = String(value), parts = text.length > LONG_CELL ? breakable(text) : [text], content = wrap ? [wrap(...parts)] : parts;
    return html("td", {...named, class: write ? "" : text.length > LONG_CELL ? "name long" : "name"},
                ...text.length > TALL_CELL ? [html("div", {class: "command"}, ...content)] : content);
}

/**
 * Where a table does not fit, each row becomes a block in which the values follow their headings, so that none is out of
 * sight. Call `fit` after the rows have changed.
 * @type {(table: HTMLElement) => {element: HTMLElement, fit: () => void}}
 */
function fitted(table) {
    const ruler = html("div"), element = html("div", {class: "scroll"}, ruler, table);
    function fit() {
        table.classList.remove("stacked");
        table.classList.toggle("stacked", element.isConnected && element.scrollWidth > element.clientWidth);
    }
    new ResizeObserver(fit).observe(ruler); // It has no height, which stacking would change.
    return {element, fit};
}
