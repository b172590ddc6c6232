/* The files as a tree by folder. */

/**
 * A folder, a file, or the files below a folder that the page had no room to list.
 * @typedef {object} FileNode
 * @property {string} path
 * @property {string} name Within its parent.
 * @property {number} files
 * @property {Amount[]} totals Seconds summed over the ranks, calls, metadata calls, bytes read and bytes written.
 * @property {FileNode[]} [children] Of a folder.
 * @property {boolean} [isRest]
 * @property {{seconds: Amount, ranks: Amount, component: string, id?: string, layers?: Layer[]}} [file]
 */

/** @typedef {{root: FileNode, folders: FileNode[], files: FileNode[]}} FileTree */

/** @type {(nodes: FileNode[]) => Pick<FileNode, "files" | "totals">} */
const totalOfNodes = nodes => ({files: sumOf(nodes.map(node => node.files)),
                                totals: [0, 1, 2, 3, 4].map(index => knownSum(nodes.map(node => node.totals[index])))});

/**
 * A folder that holds only one other is joined to it, so that a long path takes one row.
 * @type {(report: Report) => FileTree}
 */
function buildFileTree({fileTree, unlistedFiles, components}) {
    const names = new Map(components.map(({number, name}) => [number, name]));
    /** @type {(path: string, name: string) => FileNode & {children: FileNode[]}} */
    const folder = (path, name) => ({path, name, files: 0, totals: [], children: []});
    const folders = [folder("", "")], files = /** @type {FileNode[]} */ ([]);
    for (const [parent, name, values, id, layers] of fileTree) {
        const path = folders[parent].path + name, [seconds, ranks, component] = values?.slice(5) ?? [];
        const file = values && {path, name: name || ".", files: 1, totals: values.slice(0, 5).map(amountOf), file: {
            seconds: amountOf(seconds), ranks: amountOf(ranks), component: names.get(component) ?? "", id, layers}};
        folders[parent].children.push(file ? files[files.push(file) - 1] : folders[folders.push(folder(path, name)) - 1]);
    }
    for (const [parent, count, ...totals] of unlistedFiles) {
        const {path, children} = folders[parent], name = counted(count, children.length ? "other file" : "file");
        children.push({path: `${path}… (${name})`, name: `… (${name})`, files: count, totals: totals.map(amountOf), isRest: true});
    }
    for (const node of [...folders].reverse()) {
        Object.assign(node, totalOfNodes(node.children));
        node.children = node.children.map(child => {
            const only = child.children?.length === 1 && !child.children[0].isRest && child.children[0];
            return only ? Object.assign(only, {name: child.name + only.name}) : child;
        });
    }
    return {root: folders[0], folders, files};
}

/** @type {(nodes: FileNode[]) => string} */
function filesText(nodes) {
    const {files, totals: [seconds, , , read, written]} = totalOfNodes(nodes);
    return `${counted(files, "file")}, ${bytesText(read)} read, ${bytesText(written)} written, ${secondsText(seconds)}`;
}

/** @type {(report: Report, nodes: FileNode[], options?: TableOptions<FileNode>) => HTMLElement} */
const filesTable = (report, nodes, options = {}) => table(nodes, [
    ["File", node => node.path],
    report.component_count > 1 && ["Component", node => node.file?.component ?? ""],
    !!options.childrenOf && ["Files", node => node.files, countText],
    [TERMS.summed, node => node.totals[0], secondsText],
    ["Read", node => node.totals[3], bytesText],
    ["Written", node => node.totals[4], bytesText],
    ["Calls", node => node.totals[1], countText],
    ["Metadata calls", node => node.totals[2], countText],
    !options.isPlain && [TERMS.slowest, node => node.file ? node.file.seconds : "", secondsText],
    !options.isPlain && [TERMS.ranks, node => node.file ? node.file.ranks : "", countText],
], {sortedBy: report.total.io_seconds === null ? "Written" : TERMS.summed, describeMatches: filesText,
    open: node => node.file ? fileDetails(report, node) : folderDetails(report, node), ...options});

/**
 * At first the folders are open along the way to the most time, or else to the most bytes.
 * @type {(report: Report) => HTMLElement}
 */
function treeTable(report) {
    const {root} = report.tree;
    /** @type {(node: FileNode) => number} */
    const weight = ({totals}) => (root.totals[0] ? totals[0] : knownSum(totals.slice(3))) ?? 0;
    return filesTable(report, root.children ?? [], {childrenOf: node => node.children, nameInTree: node => node.name,
                                                    startsOpen: node => root.files <= FIRST_ROWS ||
                                                        weight(node) > 0.35 * weight(root)});
}

/** @type {(report: Report) => Child[] | null} */
function filesView(report) {
    const {root, files} = report.tree, {file_groups: groups} = report;
    /** @type {[string, () => Child][]} */
    const views = [["By folder", () => treeTable(report)], ["As a list", () => filesTable(report, files)]];
    if (groups.length)
        views.push(["By pattern", () => table(groups, [
            ["Files named like", group => group.name],
            report.component_count > 1 && ["Component", group => group.component],
            ["Files", group => group.files, countText],
            [TERMS.summed, group => group.total_seconds, secondsText],
            ["Read", group => group.bytes_read, bytesText],
            ["Written", group => group.bytes_written, bytesText],
            ["Calls", group => group.calls, countText],
            ["Metadata calls", group => group.metadata_calls, countText],
            [TERMS.slowest, group => group.seconds, secondsText],
        ], {sortedBy: TERMS.summed, open: group => groupDetails(report, group.name, group.component)})]);
    const {calls, bytes_read: read, bytes_written: written} = report.excluded;
    const excluded = !!(calls || read || written) &&
        note(`Not listed are ${counted(calls, "call")} on excluded paths, such as /proc and /dev: ` +
             `${bytesText(read)} read, ${bytesText(written)} written.`);
    return !root.files ? (excluded ? [excluded] : null) : [html("p", {}, `${filesText([root])} on ${TERMS.allRanks} together.`),
        switchable([views.map(([name]) => name)], ([choice]) => [views[choice][1]()]),
        files.length < root.files && note(`The page names the ${counted(files.length, "file")} with the most time, bytes or calls, ` +
            "and a search finds only those. The others are added up in their folders, which give the command for a closer page."),
        excluded];
}
