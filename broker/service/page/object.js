// The panel of the object that the page's address names, as in #ztf/ZTF21abiuvdk.

import { get } from "./api.js";
import { span } from "./axes.js";
import { UNITS, drawCurve, drawProbabilities } from "./charts.js";
import { byId, choices, html, svg } from "./dom.js";
import { bandColour, classColour, position, spread, utc } from "./format.js";

const BANDS = ["u", "g", "r", "i", "z", "y"];
const FIRST_ANSWER_SECONDS = 130;

const view = { object: null, alert: null, unit: "mag", singled: null, frame: null };
let listed = [];

export const addressOf = ({ survey, object_id }) => `#${survey}/${encodeURIComponent(object_id)}`;

export function watchObject() {
  choices(byId("units"), Object.keys(UNITS), view.unit, (unit) => ((view.unit = unit), draw()));
  addEventListener("hashchange", () => ((view.singled = null), load()));
  new ResizeObserver(draw).observe(byId("curve"));
  for (const chart of [byId("curve"), byId("probabilities")]) {
    chart.onpointermove = (event) => showNight(event.clientX - chart.getBoundingClientRect().left);
    chart.onpointerleave = () => showNight(Infinity);
  }
  load();
}

/** Open the first candidate if no object is open, and follow the open one's new alerts. */
export function noticeAlerts(alerts) {
  listed = alerts;
  const own = ownAlert();
  if (!location.hash && alerts.length) location.replace(addressOf(alerts[0]));
  else if (own && view.object && !(own.mjd <= view.alert?.mjd)) load();
  markRow();
}

const ownAlert = () => listed.find((alert) => addressOf(alert) === location.hash);

function markRow() {
  for (const link of byId("candidates").querySelectorAll("a")) {
    link.closest("tr").classList.toggle("open", link.hash === location.hash);
  }
}

async function load() {
  const address = location.hash;
  if (!address) return;
  const [id, survey] = address.slice(1).split("/").reverse();
  markRow();
  byId("object").ariaBusy = true;
  view.alert = ownAlert();
  const path = `objects/${id}${survey ? `?survey=${survey}` : ""}`;
  const answer = await get(path, FIRST_ANSWER_SECONDS).catch((error) => error);
  if (address !== location.hash) return;
  byId("object").ariaBusy = false;
  view.object = answer instanceof Error ? null : answer;
  byId("object").classList.toggle("shown", Boolean(view.object));
  byId("object-id").textContent = answer.object_id ?? "Light curve";
  byId("object-note").replaceChildren(...(view.object ? facts(answer) : [answer.message]));
  draw();
}

function facts({ survey, object_id, curve, model, samples }) {
  const { ra, dec } = view.alert ?? {};
  const place = ra == null || dec == null ? [] : [position(ra, dec)];
  const href = `objects/${encodeURIComponent(object_id)}?survey=${survey}`;
  const words = [...place, `${curve.mjd.length} points`, `${model}, ${samples} draws`, ""];
  return [words.join(" · "), html("a", { href }, "JSON")];
}

function draw() {
  if (!view.object) return;
  const { curve, nights } = view.object;
  const points = curve.mjd.map((_, row) =>
    Object.fromEntries(Object.entries(curve).map(([name, column]) => [name, column[row]])),
  );
  const days = span(curve.mjd, 6);
  const key = (band) => html("span", {}, html("i", { style: { color: bandColour(band) } }), band);
  const hidden = points.filter((point) => !UNITS[view.unit].shows(point)).length;
  const negative = hidden ? `  ${hidden} negative, shown only as flux` : "";
  byId("bands").replaceChildren(
    ...BANDS.filter((band) => points.some((point) => point.band === band)).map(key),
    html("span", { class: "aside" }, `● detection  ○ forced  ▽ 5σ limit${negative}`),
  );
  drawCurve(byId("curve"), points, days, UNITS[view.unit]);
  view.frame = drawProbabilities(byId("probabilities"), nights, days, view.singled);
  showNight(Infinity);
}

/** Spell out the result that stood at the time under the pointer. */
function showNight(pixel) {
  if (!view.object) return;
  const { nights } = view.object;
  const night = nights.findLast(({ mjd }) => view.frame.x(mjd) <= pixel) ?? nights[0];
  for (const cursor of document.querySelectorAll(".cursor")) cursor.remove();
  if (!night) {
    for (const id of ["verdict", "classes"]) byId(id).replaceChildren();
    byId("night").textContent = "This curve has too few points to classify.";
    return;
  }
  const { mjd, label, probability, entropy, mutual_information } = night;
  const classes = Object.keys(probability);
  const x = view.frame.x(mjd);
  for (const chart of pixel < Infinity ? [byId("curve"), byId("probabilities")] : []) {
    chart.prepend(svg("line", { class: "cursor", x1: x, x2: x, y1: 0, y2: "92%" }));
  }
  byId("verdict").textContent = label;
  byId("verdict").style.color = classColour(label, classes);
  byId("classes").replaceChildren(...classes.map((name) => classKey(name, classes, night)));
  byId("night").textContent =
    `${utc(mjd)} UTC · entropy ${entropy.toFixed(2)}, mutual information ` +
    `${mutual_information.toFixed(3)} nats · bands hold 68% and 95% of the draws`;
}

function classKey(name, classes, { probability, std }) {
  const onclick = () => ((view.singled = view.singled === name ? null : name), draw());
  return html(
    "button",
    { onclick, title: "Show this class alone", "aria-pressed": view.singled === name },
    html("i", { style: { color: classColour(name, classes) } }),
    `${name} `,
    html("span", { class: "faint" }, spread(probability[name], std?.[name])),
  );
}
