/* What every kind of page has: links to its sections, a head, the sections and a foot. */

/** @typedef {{link: string, heading: string, content: Child[] | null}} Section It is left out if it has no content. */

/** @type {(title: string, header: HTMLElement, sections: Section[], version: string) => void} */
function showPage(title, header, sections, version) {
    const shown = sections.filter(section => section.content?.length);
    document.title = visible(`${title} – lekha report`);
    document.body.append(
        html("nav", {}, html("div", {}, html("b", {}, "lekha"),
                             ...shown.map(({link}) => html("a", {href: `#${link.toLowerCase()}`}, link)))),
        header,
        html("main", {}, ...shown.map(({link, heading, content}) =>
            html("section", {id: link.toLowerCase()}, html("h2", {}, heading), ...content ?? []))),
        html("footer", {}, `Made by lekha-report ${version}. `,
             "On a chart, the arrow keys read values, Shift with them selects, Enter zooms or opens, + and - zoom, " +
             "and Escape resets."));
    showTips();
}
