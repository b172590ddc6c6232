/* Numbers as text. */

const NOT_RECORDED = "not recorded";

/** @typedef {[size: number, name: string][]} Units From the smallest. */

/** @type {Units} */
const BYTE_UNITS = ["B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"].map((name, power) => [1024 ** power, name]);
/** @type {Units} */
const TIME_UNITS = [[1e-9, "ns"], [1e-6, "µs"], [1e-3, "ms"], [1, "s"]];
/** @type {Units} */
const LONG_TIME_UNITS = [...TIME_UNITS, [3600, "h"], [86400, "days"]];
/** @type {Units} */
const COUNT_UNITS = [[1, ""], [1e3, "thousands"], [1e6, "millions"], [1e9, "billions"]];

/** @type {(units: Units, value: number) => [number, string]} */
const unitFor = (units, value) => units.filter(([size]) => size <= Math.abs(value)).pop() ?? units[0];

/** @type {(value: number) => string} */
const threeDigits = value => Math.abs(value) >= 100 ? countText(value) : String(Number(value.toPrecision(3)));

/** @type {(value: Amount, units: Units) => string} */
function inUnits(value, units) {
    if (value === null)
        return NOT_RECORDED;
    const [size, name] = unitFor(units, value || 1);
    return `${threeDigits(value / size)} ${name}`;
}

const WHOLE_NUMBERS = new Intl.NumberFormat("en-US", {maximumFractionDigits: 0});

/** @type {(value: Amount) => string} */
const countText = value => value === null ? NOT_RECORDED : WHOLE_NUMBERS.format(value);
/** @type {(value: Amount) => string} */
const bytesText = value => inUnits(value, BYTE_UNITS);
/** @type {(value: Amount) => string} */
const secondsText = value => (value ?? 0) >= 1e5 ? inUnits(value, LONG_TIME_UNITS.slice(0, -1))
    : inUnits(value && value < 1e-9 ? 0 : value, TIME_UNITS);
/** @type {(value: Amount) => string} */
const rateText = value => value === null ? NOT_RECORDED : `${bytesText(value)}/s`;
/** @type {(seconds: Amount) => string} */
const dateText = seconds => seconds === null || seconds <= 0 || seconds > 1e11 ? NOT_RECORDED
    : `${momentText(seconds)} UTC`;

/** @type {(share: Amount) => string} */
function percentText(share) {
    if (share === null)
        return NOT_RECORDED;
    return share > 0 && share < 0.001 ? "under 0.1%" : `${(100 * share).toFixed(share && share < 0.1 ? 1 : 0)}%`;
}

/** @type {(noun: string) => string} */
const plural = noun => noun + (noun.endsWith("s") ? "es" : "s");

/** @type {(count: Amount, noun: string) => string} */
const counted = (count, noun) => `${countText(count)} ${count === 1 ? noun : plural(noun)}`;

/** @type {(bytes: Amount[]) => string[]} */
const sidesLines = ([read, written]) => [`Read: ${bytesText(read)}`, `Written: ${bytesText(written)}`];

/** @type {(part: Amount, whole: Amount) => Amount} */
const ratio = (part, whole) => part === null || !whole ? null : part / whole;

/** @type {(values: Amount[]) => Amount} */
const knownSum = values => values.reduce((sum, value) => value === null ? sum : (sum ?? 0) + value, null);

/** @type {(values: Iterable<number>) => number} */
const greatest = values => Array.from(values).reduce((most, value) => Math.max(most, value), 0);

/**
 * With as many digits as tell its two ends apart.
 * @type {(span: Span, units: Units) => string}
 */
function spanText([from, to], units) {
    const [size, name] = unitFor(units, to);
    const decimals = Math.min(12, Math.max(0, 2 - Math.floor(Math.log10((to - from) / size)) || 0));
    return `${[from, to].map(value => Number((value / size).toFixed(decimals))).join(" to ")} ${name}`;
}

/** @type {(noun: string, first: number, last: number) => string} */
const rangeText = (noun, first, last) =>
    first >= last ? `${noun} ${countText(first)}` : `${plural(noun)} ${countText(first)} to ${countText(last)}`;

/** @type {(text: string, length: number) => string} */
const shortened = (text, length) =>
    text.length <= length ? text : `${text.slice(0, length / 3)}…${text.slice(1 - 2 * length / 3)}`;
