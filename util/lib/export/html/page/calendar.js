/* An axis of dates, in UTC. Moments are seconds since 1970. */

const MINUTE = 60, HOUR = 3600, DAY = 86400, WEEK = 7 * DAY;
const FIRST_MONDAY = -3 * DAY; /* The last before 1970. Steps count from it, so that weeks are those of the calendar. */
const CALENDAR_STEPS = [1, 5, 15, MINUTE, 5 * MINUTE, 15 * MINUTE, HOUR, 3 * HOUR, 6 * HOUR, 12 * HOUR, DAY, WEEK];

/** @type {(moment: number) => string} Such as 2026-03-02 14:30:00. */
const momentText = moment => new Date(1000 * moment).toISOString().slice(0, 19).replace("T", " ");

/** @type {(moment: number) => string} */
const dayText = moment => momentText(moment).slice(0, 10);

/**
 * The shortest step that has this many seconds. Each is a multiple of all shorter ones.
 * @type {(seconds: number) => number}
 */
const calendarStep = seconds => CALENDAR_STEPS.find(step => step >= seconds) ?? WEEK * 2 ** Math.ceil(Math.log2(seconds / WEEK));

/** @type {(moment: number, step: number) => number} */
const startOfStep = (moment, step) => FIRST_MONDAY + Math.floor((moment - FIRST_MONDAY) / step) * step;

/** @type {(step: number) => string} Such as "day" or "6 hours". */
function stepText(step) {
    const [size, name] = unitFor([[1, "second"], [MINUTE, "minute"], [HOUR, "hour"], [DAY, "day"], [WEEK, "week"]], step);
    return step === size ? name : counted(step / size, name);
}

/**
 * Whole days are named by the first and the last of them.
 * @type {(from: number, to: number) => string}
 */
function periodText(from, to) {
    if (from % DAY === 0 && to % DAY === 0)
        return to - from === DAY ? dayText(from) : `${dayText(from)} to ${dayText(to - 1)}`;
    const [first, last] = [from, to].map(moment => momentText(moment).slice(0, from % MINUTE || to % MINUTE ? 19 : 16));
    return `${first} to ${dayText(from) === dayText(to) ? last.slice(11) : last} UTC`;
}

/** @type {(axis: Axis, wanted: number) => [number, string][]} */
function calendarTicks({from, to}, wanted) {
    const rough = (to - from) / wanted;
    /** @type {[number, string][]} */
    const ticks = [];
    if (rough > 2 * WEEK) {
        const months = [1, 2, 3, 6, 12, 24, 60, 120, 240, 600, 1200].find(count => count * 31 * DAY >= rough) ?? 12000;
        const year = new Date(1000 * from).getUTCFullYear();
        for (let month = 12 * year - 12 * year % months, at; (at = Date.UTC(1970, month - 12 * 1970) / 1000) <= to; month += months)
            ticks.push([at, momentText(at).slice(0, months >= 12 ? 4 : 7)]);
    } else {
        const step = rough > DAY && rough <= 2 * DAY ? 2 * DAY : calendarStep(rough);
        for (let at = startOfStep(from, step); at <= to; at += step)
            ticks.push([at, at % DAY ? momentText(at).slice(11, step < MINUTE ? 19 : 16) : dayText(at)]);
    }
    const inside = ticks.filter(([at]) => at >= from && at < to - rough / 4); /* A label at the very end would stick out. */
    return inside.length ? inside : [[(from + to) / 2, momentText((from + to) / 2)]];
}

/** @type {(from: number, to: number) => Axis} */
const calendarAxis = (from, to) => ({title: "Date and time (UTC)", from, to, ticks: calendarTicks, follows: "dates"});
