/* The page of an index or an archive: its head, and the order of its sections. */

const ARCHIVE_WARNINGS = new Map([["pending", "lekha-index has not finished, so some jobs may lack logs. Run it again."],
                                  ["damaged", "Some logs are damaged or cannot be read. This page covers what is intact."]]);

/** @type {(archive: Archive) => HTMLElement} */
function archiveHead(archive) {
    const {total, groupings, firstStart, lastStart} = archive, options = givenOptions(archive);
    const [users, programs] = groupings.map(({groups, otherCount}) => groups.length + otherCount);
    const [first, last] = [firstStart, lastStart].map(dayText), where = options.some(([name]) => name === "filesystem");
    return html("header", {}, html("h1", {}, shortened(archive.input, 90)),
        lastStart > 0 && note(`Jobs that began ${first === last ? "on" : `from ${first} to`} ${last}`),
        (!archive.options || options.length > 0) && html("p", {}, "Selection: ",
            archive.options ? html("code", {}, optionsText(options)) : "more options than the page has room for"),
        where && note("Bytes and time in I/O cover only the selected file systems. Findings and slowdowns are those " +
                      "of the whole jobs."),
        ...archive.caveats.map(({kind}) => ARCHIVE_WARNINGS.has(kind) &&
            html("p", {class: "warning", role: "alert"}, ARCHIVE_WARNINGS.get(kind) ?? "")),
        !total.jobs ? html("p", {class: "callout"}, options.length ? "No job matches the selection." : "There are no jobs.")
        : html("div", {class: "tiles"},
            tile("Jobs", countText(total.jobs), `${counted(users, "user")}, ${counted(programs, "program")}`),
            tile("Node hours", hoursText(total.node_hours)),
            tile("In I/O", percentText(ratio(total.io_node_hours, total.node_hours)),
                 total.io_node_hours !== null && `${hoursText(total.io_node_hours)} node hours`),
            tile("Read", bytesText(total.bytes_read)), tile("Written", bytesText(total.bytes_written))));
}

/** @type {(archive: Archive) => Child[] | null} */
const archiveCaveatsView = ({caveats}) => !caveats.length ? null : [definitions(caveats.map(({kind, text, count}) =>
    [kind, ARCHIVE_WARNINGS.has(kind) ? `${text}: ${countText(count)}` : `${counted(count, "job")} with a notice of this kind`]))];

/** @type {(archive: Archive) => void} */
function showArchive(archive) {
    const sections = !archive.total.jobs ? [] : [
        {link: "Load", heading: "Load over time", content: loadView(archive)},
        {link: "Findings", heading: "The costliest findings", content: findingCostsView(archive)},
        {link: "Slowdowns", heading: "Comparable runs that got slower", content: slowdownsView(archive)},
        {link: "Users", heading: "Users", content: groupsView(archive, BY_USER)},
        {link: "Programs", heading: "Programs", content: groupsView(archive, BY_PROGRAM)},
        {link: "Storage", heading: "File systems", content: groupsView(archive, BY_FILESYSTEM)},
        {link: "Jobs", heading: "The leading jobs", content: leadingJobsView(archive)},
        {link: "Caveats", heading: "What the logs could not see", content: archiveCaveatsView(archive)}];
    showPage(archive.input, archiveHead(archive), sections, archive.version);
    document.body.append(zoomBar(() => zoom.dates ? periodText(...zoom.dates) : ""));
}
