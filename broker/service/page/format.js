// Numbers, times, positions and colours, as astronomers write them.

const UNIX_EPOCH_MJD = 40587;
const CLASS_COLOURS = ["SNIa", "SNII", "SNIbc", "SLSN", "TDE", "AGN", "variable", "SNIa-pec"];

export const count = (value) => Math.round(value).toLocaleString("en");

export const rate = (value) => (value > 0 && value < 10 ? value.toFixed(1) : count(value));

export function duration(seconds) {
  if (seconds >= 1) return `${seconds.toFixed(1)} s`;
  return `${rate(seconds * 1000)} ms`;
}

/** "2026-03-01 07:45" */
export function utc(mjd) {
  const time = new Date((mjd - UNIX_EPOCH_MJD) * 86400e3).toJSON();
  return time?.slice(0, 16).replace("T", " ") ?? "";
}

export const spread = (mean, std) => mean.toFixed(2) + (std == null ? "" : ` ± ${std.toFixed(2)}`);

export const position = (ra, dec) =>
  `${sexagesimal(ra / 15, 2)} ${dec < 0 ? "−" : "+"}${sexagesimal(Math.abs(dec), 1)}`;

function sexagesimal(value, decimals) {
  // Rounding first keeps 59.999 seconds from being shown as 60.
  const seconds = Number((value * 3600).toFixed(decimals));
  const whole = [seconds / 3600, (seconds / 60) % 60].map((part) => String(Math.floor(part)));
  const rest = (seconds % 60).toFixed(decimals).padStart(decimals + 3, "0");
  return [...whole.map((part) => part.padStart(2, "0")), rest].join(":");
}

export const bandColour = (band) => `var(--band-${band})`;

/** The usual classes keep their colours in every model; others take the colours left over. */
export function classColour(name, classes) {
  if (!classes.includes(name)) return "var(--faint)";
  const spare = CLASS_COLOURS.filter((usual) => !classes.includes(usual));
  const place = classes.filter((other) => !CLASS_COLOURS.includes(other)).indexOf(name);
  const index = CLASS_COLOURS.indexOf(place < 0 ? name : spare[place]);
  return `var(--class-${index}, var(--faint))`;
}
