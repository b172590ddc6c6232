/* Making elements. Text only ever becomes a text node or an attribute's value, so no name can turn into markup. */

/** @typedef {Node | string | false | null} Child */
/** @typedef {Record<string, string | number>} Attributes */

/**
 * Shows control characters, and those that change the direction of writing, as escapes.
 * @type {(text: string) => string}
 */
const visible = text => text.replace(/[\0-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]/g, letter => {
    const code = letter.charCodeAt(0);
    return (code > 0xff ? "\\u" : "\\x") + code.toString(16).padStart(2, "0");
});

/** @type {<T extends Element>(element: T, attributes: Attributes, children: Child[]) => T} */
function filled(element, attributes, children) {
    for (const [name, value] of Object.entries(attributes))
        element.setAttribute(name, String(value));
    for (const child of children)
        if (child)
            element.append(typeof child === "string" ? visible(child) : child);
    return element;
}

/** @type {(tag: string, attributes?: Attributes, ...children: Child[]) => HTMLElement} */
const html = (tag, attributes = {}, ...children) => filled(document.createElement(tag), attributes, children);

/** @type {(tag: string, attributes?: Attributes, ...children: Child[]) => SVGElement} */
const svg = (tag, attributes = {}, ...children) =>
    filled(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

/** @type {(...children: Child[]) => HTMLElement} */
const note = (...children) => html("p", {class: "note"}, ...children);

/** @type {(shown: number, all: number, noun: string) => Child} */
const shortfallNote = (shown, all, noun) => shown < all &&
    note(`This shows ${countText(shown)} of ${counted(all, noun)}; lekha-report --json --top all has them all.`);

/** @type {(entries: [colour: string, label: string][]) => HTMLElement} */
const legend = entries => html("div", {class: "legend"},
    ...entries.map(([colour, label]) => html("span", {}, html("i", {style: `background: ${colour}`}), label)));

/** @type {(labels: string[], choose: (index: number) => void) => HTMLElement} */
function chooser(labels, choose) {
    if (labels.length > 5 || labels.some(label => label.length > 30)) {
        const list = filled(document.createElement("select"), {"aria-label": "What to show"},
                            labels.map(label => html("option", {}, shortened(label, 135))));
        list.addEventListener("change", () => choose(list.selectedIndex));
        return list;
    }
    const buttons = labels.map((label, index) => html("button", {"aria-pressed": String(!index)}, label));
    buttons.forEach((button, index) => button.addEventListener("click", () => {
        buttons.forEach(other => other.setAttribute("aria-pressed", String(other === button)));
        choose(index);
    }));
    return html("span", {role: "group"}, ...buttons);
}

/**
 * A control for each list of labels, above what `draw` makes of the choices.
 * @type {(lists: string[][], draw: (choices: number[]) => Child[]) => HTMLElement}
 */
function switchable(lists, draw) {
    const choices = lists.map(() => 0), view = html("div", {}, ...draw(choices));
    const controls = lists.map((labels, place) => chooser(labels, index => {
        choices[place] = index;
        refill(view, draw(choices));
    }));
    return html("div", {}, html("div", {class: "controls"}, ...controls), view);
}

/** @type {(element: Element, children: Child[]) => void} */
function refill(element, children) {
    element.replaceChildren();
    filled(element, {}, children);
}

/** @type {(label: string, act: () => void, attributes?: Attributes) => HTMLElement} */
function button(label, act, attributes = {}) {
    const element = html("button", {type: "button", ...attributes}, label);
    element.addEventListener("click", act);
    return element;
}
