/* The box that shows values. An element with a data-tip gets it on hover, on a tap and, if it has a tabindex, on focus. */

const TIP = html("div", {id: "tip", role: "status", hidden: ""});

/**
 * The text of a tip.
 * @type {(...lines: (string | false)[]) => string}
 */
const tipText = (...lines) => lines.flatMap(line => line ? [visible(line)] : []).join("\n");

/**
 * Shows a text near a point of the window, or hides the tip if the text is empty.
 * @type {(text: string, x?: number, y?: number) => void}
 */
function showTip(text, x = 0, y = 0) {
    TIP.hidden = !text;
    if (!text)
        return;
    const parent = document.querySelector("dialog[open]") ?? document.body; // A dialog covers all else.
    if (TIP.parentNode !== parent)
        parent.append(TIP);
    TIP.textContent = text;
    TIP.style.left = "0";
    const {offsetWidth: width, offsetHeight: height} = TIP, room = document.documentElement.clientWidth;
    TIP.style.top = `${Math.max(0, y + 20 + height < innerHeight ? y + 18 : y - 18 - height)}px`;
    TIP.style.left = `${Math.max(0, Math.min(x + 14, room - width - 6))}px`;
}

/** @type {(target: EventTarget | null) => string} */
const tipOf = target => target instanceof Element && target.closest("[data-tip]")?.getAttribute("data-tip") || "";

function showTips() {
    /** @type {(event: PointerEvent) => void} */
    const follow = ({target, clientX, clientY}) => showTip(tipOf(target), clientX, clientY);
    document.addEventListener("pointermove", follow);
    document.addEventListener("pointerdown", follow);
    document.addEventListener("focusin", ({target}) => {
        if (target instanceof Element && target.matches(":focus-visible")) {
            const {left, bottom} = target.getBoundingClientRect();
            showTip(tipOf(target), left, bottom - 12);
        }
    });
    for (const kind of ["wheel", "pointercancel"])
        document.addEventListener(kind, () => showTip(""), {passive: true});
}
