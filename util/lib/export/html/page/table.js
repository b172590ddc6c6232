/* Tables that can be sorted, searched and filtered, and whose rows may form a tree. */

const FIRST_ROWS = 10, MORE_ROWS = 100;

/**
 * A heading, a row's value, and how to write it. A column without the last holds text.
 * @template Row
 * @typedef {[string, (row: Row) => Amount | string, ((value: Amount) => string)?]} Column
 */

/**
 * @template Row
 * @typedef {object} TableOptions
 * @property {string} [sortedBy] A heading.
 * @property {(row: Row) => Details} [open] With this, the first cell of a row is a link to its details.
 * @property {(row: Row) => boolean} [canOpen] If only some rows have details.
 * @property {boolean} [isPlain] It has no search unless it is long, as suits the panel of details.
 * @property {(row: Row) => Row[] | undefined} [childrenOf] The rows of a tree. A search lists the leaves that match.
 * @property {(row: Row) => string} [nameInTree] In place of the first column.
 * @property {(row: Row) => boolean} [startsOpen]
 * @property {(rows: Row[]) => string} [describeMatches] Goes after the number of rows that a search found.
 */

/**
 * What is not recorded comes last either way.
 * @type {(a: Amount | string, b: Amount | string, sign: number) => number}
 */
function compareCells(a, b, sign) {
    if (a === null || b === null)
        return Number(a === null) - Number(b === null);
    return sign * (typeof a === "number" && typeof b === "number" ? a - b : NAME_ORDER.compare(String(a), String(b)));
}

const NAME_ORDER = new Intl.Collator("en", {numeric: true});

/** @type {<Row>(rows: Row[], columns: (Column<Row> | false)[], options?: TableOptions<Row>) => HTMLElement} */
function table(rows, wanted, {sortedBy, open, canOpen, isPlain, childrenOf, nameInTree, startsOpen, describeMatches} = {}) {
    /** @typedef {typeof rows[0]} Row */
    /** @type {(row: Row) => Row[]} */
    const leavesOf = row => childrenOf?.(row)?.flatMap(leavesOf) ?? [row];
    const leaves = childrenOf ? rows.flatMap(leavesOf) : rows;
    const columns = wanted.flatMap((column, index) => column && (!index || leaves.some(row => column[1](row) !== "")) ? [column] : []);
    /** @type {Map<Row[], number>} How many rows of each list are shown. */
    const limits = new Map();
    /** @type {Map<Row, boolean>} */
    const openRows = new Map();
    /** @type {Row[] | null} */
    let matches = null;
    let sortColumn = columns.findIndex(([title]) => title === sortedBy), sign = columns[sortColumn]?.[2] ? -1 : 1;
    const body = html("tbody"), status = html("span", {class: "note", role: "status"});

    /** @type {(list: Row[]) => Row[]} */
    const sorted = list => sortColumn < 0 ? list : list.map(row => ({row, value: columns[sortColumn][1](row)}))
        .sort((a, b) => compareCells(a.value, b.value, sign)).map(({row}) => row);

    /**
     * Draws the rows again, and gives the focus back to the line that had it.
     * @type {(change: () => void) => () => void}
     */
    const changing = change => () => {
        const place = Array.from(body.children).findIndex(line => line.contains(document.activeElement));
        change();
        show();
        /** @type {HTMLElement | null | undefined} */ (body.children[place]?.querySelector("button, a"))?.focus();
    };

    /** @type {(row: Row, depth: number) => HTMLElement[]} */
    function linesOfRow(row, depth) {
        const inTree = childrenOf && !matches, children = childrenOf?.(row);
        const link = open && (!canOpen || canOpen(row)) ? detailsLink.bind(null, () => open(row)) : null;
        const cells = columns.map(([title, valueOf, write], index) => index ? tableCell(title, valueOf(row), write, null)
            : tableCell("", inTree && nameInTree ? nameInTree(row) : valueOf(row), write, link));
        const isOpen = !!children && (openRows.get(row) ?? !!startsOpen?.(row));
        if (inTree)
            filled(cells[0], {class: "name long branch"}, []);
        if (children)
            cells[0].prepend(button("", changing(() => openRows.set(row, !isOpen)),
                {class: "toggle", "aria-expanded": String(isOpen), "aria-label": `Contents of ${cells[0].textContent}`}));
        return [html("tr", inTree ? {class: "branch", style: `--depth: ${depth}`} : {}, ...cells),
                ...isOpen ? linesOf(children, depth + 1) : []];
    }

    /** @type {(list: Row[], depth: number) => HTMLElement[]} */
    function linesOf(list, depth) {
        const limit = limits.get(list) ?? (list.length > FIRST_ROWS + 2 ? FIRST_ROWS : list.length);
        const left = list.length - limit, lines = sorted(list).slice(0, limit).flatMap(row => linesOfRow(row, depth));
        /** @type {(text: string, count: number) => HTMLElement} */
        const offer = (text, count) => button(text, changing(() => limits.set(list, limit + count)));
        return left <= 0 ? lines : [...lines, html("tr", {class: "more", style: `--depth: ${depth}`},
            html("td", {colspan: columns.length, class: childrenOf && !matches ? "branch" : ""},
                 left > MORE_ROWS && offer(`Show ${MORE_ROWS} more`, MORE_ROWS),
                 left <= 20 * MORE_ROWS ? offer(`Show all ${counted(list.length, "row")}`, left)
                     : html("span", {class: "note"}, `of ${countText(left)}`)))];
    }

    const heads = columns.map(([title, , write], index) =>
        html("th", {scope: "col", class: write ? "" : "name"}, button(title, () => {
            sign = index === sortColumn ? -sign : write ? -1 : 1;
            sortColumn = index;
            show();
        })));

    const {element, fit} = fitted(html("table", {}, html("thead", {}, html("tr", {}, ...heads)), body));

    function show() {
        heads.forEach((head, index) => index === sortColumn
            ? head.setAttribute("aria-sort", sign > 0 ? "ascending" : "descending") : head.removeAttribute("aria-sort"));
        body.replaceChildren(...linesOf(matches ?? rows, 0));
        refill(status, [matches && `${countText(matches.length)} of ${counted(leaves.length, "row")}` +
                                   (matches.length && describeMatches ? `: ${describeMatches(matches)}` : "")]);
        fit();
    }

    show();
    return html("div", {class: "table"},
        leaves.length > (isPlain ? FIRST_ROWS + 2 : 1) && html("div", {class: "controls"}, ...rowFilter(columns, sortedBy, test => {
            matches = test && leaves.filter(test);
            show();
        }), status),
        element);
}
