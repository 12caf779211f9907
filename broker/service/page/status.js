// The top of the page: health, rate, lag, latency and how alerts have ended.

import { get } from "./api.js";
import { byId, html, svg } from "./dom.js";
import { count, duration, rate } from "./format.js";

const OUTCOMES = ["classified", "skipped", "rejected", "duplicate", "private"];
const STEPS = ["decode", "forward", "merge", "model", "store", "publish"];

export async function refreshStatus() {
  try {
    const [ready, { live }] = await Promise.all([get("ready"), get("benchmarks?runs=0")]);
    showState(ready.ok ? "ready" : "not ready", ready.causes);
    showStream(live);
  } catch {
    showState("unreachable", ["The broker does not answer. What is shown here is out of date."]);
  }
}

function showState(state, causes) {
  byId("state").textContent = document.body.dataset.state = state;
  document.title = causes.length ? `(${state}) bnn-broker` : "bnn-broker";
  byId("causes").replaceChildren(...causes.map((cause) => html("li", {}, cause)));
}

function showStream({ stages, trend, latency, steps, alerts }) {
  const last = "classify" in stages ? "classify" : "ingest";
  const flow = (moment) => moment.stages[last].per_second;
  const lag = (moment) => Object.values(moment.stages).reduce((sum, stage) => sum + stage.lag, 0);
  const each = (say) => Object.entries(stages).map(([name, stage]) => `${name} ${say(stage)}`);

  const rates = each((stage) => rate(stage.per_second));
  tile("rate", "Alerts a second", rate(flow({ stages })), rates, sparkline(trend.map(flow)));

  const lags = each((stage) => count(stage.lag));
  tile("lag", "Alerts waiting", count(lag({ stages })), lags, sparkline(trend.map(lag)));

  const tails = latency ? ["p95", "p99"].map((p) => `${p} ${duration(latency[p])}`) : [];
  const busy = STEPS.filter((step) => step in steps);
  const seconds = busy.map((step) => [step, steps[step].mean * steps[step].count]);
  const median = latency ? duration(latency.p50) : "–";
  tile("latency", "Median latency", median, tails, shares(seconds, STEPS));

  const ended = OUTCOMES.filter((status) => alerts[status]).map((name) => [name, alerts[name]]);
  const classified = `${count(alerts.classified ?? 0)} classified`;
  tile("outcomes", "Alerts so far", count(total(ended)), [classified], shares(ended, OUTCOMES));
}

function tile(id, title, figure, notes, picture) {
  byId(id).replaceChildren(
    html("h2", {}, title),
    html("p", {}, html("strong", {}, figure), html("span", { class: "faint" }, notes.join(" · "))),
    picture,
  );
}

function sparkline(values) {
  const top = Math.max(0, ...values);
  const end = Math.max(1, values.length - 1);
  const line = values.map((value, index) => `${index},${1 - (0.95 * value) / (top || 1)}`).join(" ");
  const graph = svg(
    "svg",
    { viewBox: `0 0 ${end} 1.03`, preserveAspectRatio: "none" },
    svg("polygon", { points: `0,1 ${line} ${end},1` }),
    svg("polyline", { points: line }),
  );
  return html("div", { class: "sparkline" }, graph, html("span", { class: "faint" }, count(top)));
}

const total = (parts) => parts.reduce((sum, [, amount]) => sum + amount, 0);

/** One bar split between [name, amount] pairs, above its legend. */
function shares(parts, names) {
  const color = (name) => `var(--class-${names.indexOf(name)})`;
  const percent = (amount) => `${rate((100 * amount) / total(parts))}%`;
  const piece = ([name, amount]) =>
    html("i", { title: name, style: { color: color(name), width: percent(amount) } });
  const key = ([name, amount]) =>
    html("span", { title: percent(amount) }, html("i", { style: { color: color(name) } }), name);
  return html(
    "div",
    { class: "shares" },
    html("div", { class: "bar" }, ...parts.map(piece)),
    html("div", { class: "legend" }, ...parts.map(key)),
  );
}
