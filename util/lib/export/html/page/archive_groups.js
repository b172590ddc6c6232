/* An archive's users, programs and file systems, and the commands that make a page of one of them. */

/** In the order of the data. */
const GROUPINGS = [{title: "User", noun: "user", option: "user"}, {title: "Program", noun: "program", option: "program"},
                   {title: "File system", noun: "file system", option: "filesystem"}];
const BY_USER = 0, BY_PROGRAM = 1, BY_FILESYSTEM = 2;

/** @type {(by: number, group: GroupKeys) => string} */
const groupName = (by, {user, program, filesystem}) =>
    [user, program, filesystem][by] ?? (by === BY_FILESYSTEM ? "no known mount" : "unknown");

/**
 * The option that chooses a group, if there is one.
 * @type {(by: number, group: GroupKeys) => string[][]}
 */
function optionOfGroup(by, {uid, program, filesystem}) {
    const value = [uid, program, filesystem][by] ?? null;
    return value === null ? [] : [[GROUPINGS[by].option, literalPattern(String(value))]];
}

/** @type {(archive: Archive) => string[][]} Each is a name and a value. */
const givenOptions = ({options}) => (options ?? []).flatMap((name, n, words) => n % 2 ? [] : [[name, words[n + 1]]]);

/** @type {(options: string[][]) => string} */
const optionsText = options => options.map(([name, value]) => `--${name} ${shellWord(value)}`).join(" ");

/**
 * This page's own command, in which some options replace those of the same name.
 * @type {(archive: Archive, action: string, narrower: string[][]) => HTMLElement}
 */
function archiveCommand(archive, action, narrower) {
    const kept = givenOptions(archive).filter(([name]) => !narrower.some(([other]) => other === name));
    return commandLine(["lekha-report", action, !archive.options && "OPTIONS", optionsText([...kept, ...narrower]),
                        archive.inputs?.map(inputWord).join(" ") ?? "LOGS"].filter(Boolean).join(" "));
}

/**
 * It also keeps to the days of the zoom.
 * @type {(archive: Archive, narrower: string[][]) => HTMLElement}
 */
function closerArchiveCommand(archive, narrower) {
    const days = (zoom.dates ? [zoom.dates[0], zoom.dates[1] - 1] : [])
        .map(moment => dayText(Math.min(Math.max(moment, archive.firstStart), archive.lastStart)));
    return archiveCommand(archive, "--html closer.html",
                          [...narrower, ...days.length ? [["date", [...new Set(days)].join(":")]] : []]);
}

/** @type {(sums: JobSums) => [string, string][]} */
const sumsEntries = sums => [["Node hours", hoursText(sums.node_hours)], ["Node hours in I/O", hoursText(sums.io_node_hours)],
                             ["Read", bytesText(sums.bytes_read)], ["Written", bytesText(sums.bytes_written)]];

/** @type {(archive: Archive, by: number, group: JobGroup) => Details} */
function jobGroupDetails(archive, by, group) {
    const option = optionOfGroup(by, group);
    const jobs = archive.jobs.filter(job => by === BY_USER ? job.uid === group.uid : by === BY_PROGRAM
        ? job.program === group.program : job.filesystems.some(({name}) => name === group.filesystem));
    const findings = archive.findings.filter(finding => by === BY_PROGRAM && finding.program === group.program);
    const slower = archive.slower.filter(like => by === BY_USER ? like.uid === group.uid : like.program === group.program);
    return {kind: GROUPINGS[by].title, title: groupName(by, group), content: [
        definitions([["Jobs", countText(group.jobs)], ...sumsEntries(group)]),
        !!zoom.dates && note("These figures cover all dates of the page."),
        titled("A closer page", option.length > 0 && closerArchiveCommand(archive, option)),
        titled("Findings", findings.length > 0 && findingCostTable(archive, findings, true)),
        titled("Slowdowns", slower.length > 0 && slowdownTable(archive, slower, true)),
        titled("Leading jobs", jobs.length > 0 && archivedJobTable(archive, jobs, true))]};
}

/** @type {(archive: Archive, by: number) => Details} */
const othersDetails = (archive, by) => ({kind: GROUPINGS[by].title, title: "others", content: [
    html("p", {}, `This row is the sum of the ${GROUPINGS[by].noun}s that are not shown one by one. To list them all:`),
    archiveCommand(archive, `--by ${GROUPINGS[by].option}`, [])]});

/** @type {(archive: Archive, by: number) => Child[]} */
function groupsView(archive, by) {
    const {groups, others, otherCount} = archive.groupings[by], {title, noun} = GROUPINGS[by];
    const sharesJobs = by === BY_FILESYSTEM; /* The jobs of several file systems would count several times. */
    /** @type {JobGroup[]} */
    const rows = [...groups, ...otherCount ? [others] : []];
    return [table(rows, [
        [title, group => group === others ? `others (${counted(otherCount, noun)})` : groupName(by, group)],
        ["Jobs", group => sharesJobs && group === others ? null : group.jobs, countText],
        !sharesJobs && ["Node hours", group => group.node_hours, hoursText],
        ["Node hours in I/O", group => group.io_node_hours, hoursText],
        !sharesJobs && ["Share of I/O", group => ratio(group.io_node_hours, group.node_hours), percentText],
        ["Read", group => group.bytes_read, bytesText],
        ["Written", group => group.bytes_written, bytesText],
    ], {sortedBy: "Node hours in I/O", open: group => group === others ? othersDetails(archive, by)
        : jobGroupDetails(archive, by, group)})];
}
