/* The panel that shows all about one file, dataset, call site or job. */

/**
 * @typedef {object} Details
 * @property {string} kind Such as "File".
 * @property {string} title
 * @property {Child[]} content
 */

const DETAILS_PANEL = /** @type {HTMLDialogElement} */ (html("dialog", {id: "details", "aria-label": "Details"}));

/** @type {Details[]} The open one, after those that led to it. */
const detailsPath = [];

DETAILS_PANEL.addEventListener("click", ({target}) => target === DETAILS_PANEL && DETAILS_PANEL.close());
DETAILS_PANEL.addEventListener("close", () => showTip(""));

/** @type {(details: Details) => void} */
function openDetails(details) {
    if (!DETAILS_PANEL.open)
        detailsPath.length = 0;
    const goBack = () => openDetails(detailsPath.splice(-2)[0]);
    const body = html("div", {class: "panel", tabindex: -1},
        html("div", {class: "controls"}, html("b", {}, details.kind), detailsPath.length > 0 && button("Back", goBack),
             button("Close", () => DETAILS_PANEL.close())),
        html("h2", {class: "name"}, details.title), ...details.content);
    detailsPath.push(details);
    showTip("");
    DETAILS_PANEL.replaceChildren(body);
    if (!DETAILS_PANEL.open)
        document.body.appendChild(DETAILS_PANEL).showModal();
    body.focus();
}

/** @type {(act: () => void, ...children: Child[]) => HTMLElement} */
function actionLink(act, ...children) {
    const link = html("a", {href: "#details"}, ...children);
    link.addEventListener("click", event => {
        event.preventDefault();
        act();
    });
    return link;
}

/**
 * The details are made only when the link is followed.
 * @type {(make: () => Details, ...children: Child[]) => HTMLElement}
 */
const detailsLink = (make, ...children) => actionLink(() => openDetails(make()), ...children);

/**
 * Leads to the first section that matches a selector.
 * @type {(where: string, text: string, act?: () => void) => HTMLElement}
 */
const sectionLink = (where, text, act) => actionLink(() => {
    DETAILS_PANEL.close();
    act?.();
    document.querySelector(where)?.scrollIntoView();
}, text);

/** @type {(change: Partial<Zoom>, text: string) => HTMLElement} */
const zoomLink = (change, text) => sectionLink("#timeline, #heatmap, #ranks", text, () => zoomTo(change));

/**
 * Terms and what they stand for. An entry that is false, or has no value, is left out.
 * @type {(entries: ([term: string, value: Child] | false)[]) => HTMLElement}
 */
const definitions = entries => html("dl", {}, ...entries.flatMap(entry =>
    entry && entry[1] ? [html("dt", {}, entry[0]), html("dd", {}, entry[1])] : []));

/**
 * A heading above some content, or nothing if there is none.
 * @type {(heading: string, ...content: Child[]) => Child}
 */
const titled = (heading, ...content) => content.some(Boolean) && html("div", {}, html("h3", {}, heading), ...content);
