// The list of the newest alerts of one topic.

import { get } from "./api.js";
import { byId, choices, html } from "./dom.js";
import { bandColour, classColour, count, spread, utc } from "./format.js";
import { addressOf, noticeAlerts } from "./object.js";

const list = byId("candidates");
const chosen = { survey: null, name: "snia" };
let topics;

export async function refreshCandidates() {
  try {
    topics ??= offer(await get("topics"));
    // Rows that move cannot be clicked.
    if (!list.matches(":hover, :has(:focus-visible)")) await load();
  } catch (error) {
    byId("topic-note").textContent = error.message;
  }
}

function offer(published) {
  const offered = published.filter((topic) => topic.name !== "rejected");
  const control = (id, field) => {
    const names = [...new Set(offered.map((topic) => topic[field]))];
    if (!names.includes(chosen[field])) chosen[field] = names[0];
    choices(byId(id), names, chosen[field], (name) => {
      chosen[field] = name;
      list.replaceChildren();
      refreshCandidates();
    });
  };
  control("surveys", "survey");
  control("topics", "name");
  return offered;
}

const current = () =>
  topics.find(({ survey, name }) => survey === chosen.survey && name === chosen.name);

async function load() {
  const topic = current();
  const alerts = await get(`topics/${topic.topic}/newest`);
  if (topic !== current()) return;
  const empty = alerts.length ? "" : " (nothing yet)";
  byId("topic-note").textContent = `${topic.topic}: ${topic.description}${empty}`;
  alerts.sort((one, other) => other.mjd - one.mjd);
  const isLatest = (alert) => alert === alerts.find((each) => each.object_id === alert.object_id);
  list.replaceChildren(...alerts.filter(isLatest).map(row));
  noticeAlerts(alerts);
}

function row(alert) {
  const href = addressOf(alert);
  const band = html("b", { style: { color: bandColour(alert.band) } }, alert.band ?? "");
  return html(
    "tr",
    { onclick: () => (location.hash = href) },
    html("td", {}, html("a", { href }, alert.object_id)),
    ...(alert.probability ? scores(alert) : [skipped(alert)]),
    html("td", { class: "number" }, band, ` ${alert.mag?.toFixed(1) ?? "–"}`),
    html("td", { class: "number" }, alert.age_days == null ? "" : `${count(alert.age_days)} d`),
    html("td", { class: "number faint", title: `MJD ${alert.mjd}` }, utc(alert.mjd).slice(5)),
  );
}

const skipped = (alert) => html("td", { colspan: 3, class: "faint" }, `skipped: ${alert.reason}`);

function scores({ label, probability, std }) {
  const classes = Object.keys(probability);
  const likeliest = classes.reduce((a, b) => (probability[b] > probability[a] ? b : a));
  const name = classes.includes(label) ? label : likeliest;
  const [mean, deviation] = [probability[name], std?.[name]];
  const percent = (value) => `${100 * Math.min(1, Math.max(0, value))}%`;
  const range = { left: percent(mean - deviation), right: percent(1 - mean - deviation) };
  const gauge = html(
    "div",
    { class: "gauge", style: { color: classColour(name, classes) } },
    html("i", { style: deviation == null ? {} : range }),
    html("b", { style: { left: percent(mean) } }),
  );
  return [
    html("td", { style: { color: classColour(label, classes) } }, label),
    html("td", { title: name }, gauge),
    html("td", { title: name }, spread(mean, deviation)),
  ];
}
