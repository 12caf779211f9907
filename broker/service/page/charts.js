// An object's two charts: its light curve, and its class probabilities over the same days.

import { axes, span } from "./axes.js";
import { svg } from "./dom.js";
import { bandColour, classColour } from "./format.js";

const LIMIT_SIGMAS = 5;
const LEAST_SIGNAL = 3;
const LEAST_BANDED = 0.1;

const magnitude = (fluxNjy) => 31.4 - 2.5 * Math.log10(fluxNjy);

/** How each unit shows a point: as a value with its error, or else as an upper limit. */
export const UNITS = {
  mag: {
    title: "AB magnitude",
    place: ({ flux, flux_err }) =>
      flux >= LEAST_SIGNAL * flux_err
        ? { value: magnitude(flux), error: (1.0857 * flux_err) / flux }
        : { value: magnitude(LIMIT_SIGMAS * flux_err) },
    span: (values) => span(values, 1).reverse(),
    // A flux well below the template's has no magnitude, and is no upper limit either.
    shows: ({ flux, flux_err }) => flux > -LEAST_SIGNAL * flux_err,
  },
  flux: {
    title: "Difference flux (µJy)",
    place: ({ flux, flux_err, kind }) =>
      kind === "limit"
        ? { value: (LIMIT_SIGMAS * flux_err) / 1000 }
        : { value: flux / 1000, error: flux_err / 1000 },
    span: (values) => span([0, ...values], 0.1),
    shows: () => true,
  },
};

export function drawCurve(element, points, days, unit) {
  const placed = points.filter(unit.shows).map((point) => ({ ...point, ...unit.place(point) }));
  const reach = placed.flatMap(({ value, error = 0 }) => [value - error, value + error]);
  const { x, y } = axes(element, days, unit.span(reach.length ? reach : [20]), "MJD", unit.title);
  for (const { mjd, band, kind, value, error } of placed) {
    const limit = error === undefined;
    const [cx, cy] = [x(mjd), y(value)];
    const marks = limit
      ? [svg("path", { d: `M${cx - 4} ${cy - 3}h8l-4 7z` })]
      : [
          svg("line", { x1: cx, x2: cx, y1: y(value - error), y2: y(value + error) }),
          svg("circle", { cx, cy, r: 3.5 }),
        ];
    const reading = value.toFixed(2) + (limit ? " (5σ limit)" : ` ± ${error.toFixed(2)}`);
    const title = svg("title", {}, `MJD ${mjd.toFixed(4)}, ${band} ${reading}`);
    const look = { class: `point ${limit ? "limit" : kind}`, style: { color: bandColour(band) } };
    element.append(svg("g", look, ...marks, title));
  }
}

/** Returns the axes. Classes that never matter get a line but no bands, unless `singled`. */
export function drawProbabilities(element, nights, days, singled) {
  const frame = axes(element, days, [0, 1], "MJD", "Probability");
  const classes = Object.keys(nights[0]?.probability ?? {});
  // A result stands until the next night's, so the lines are steps.
  const steps = (value) =>
    nights.flatMap((night, index) =>
      [night.mjd, nights[index + 1]?.mjd ?? days[1]].map(
        (mjd) => `${frame.x(mjd)},${frame.y(value(night))}`,
      ),
    );
  for (const name of singled ? [singled] : classes.toReversed()) {
    const band = (field) => {
      const [lower, upper] = [0, 1].map((end) => steps((night) => night[field][name][end]));
      return svg("polygon", { class: field, points: [...lower, ...upper.reverse()].join(" ") });
    };
    const banded = singled || nights.some((night) => night.probability[name] >= LEAST_BANDED);
    const mean = svg("polyline", { points: steps((night) => night.probability[name]).join(" ") });
    const look = { class: "track", style: { color: classColour(name, classes) } };
    element.append(svg("g", look, ...(banded ? [band("band95"), band("band68")] : []), mean));
  }
  return frame;
}
