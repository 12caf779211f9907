// A pair of linear axes in an <svg> element.

import { svg } from "./dom.js";

const MARGIN = { left: 52, right: 12, top: 8, bottom: 24 };

/** Clear `element`, draw the frame, and return the functions from data to pixels. */
export function axes(element, xSpan, ySpan, xTitle, yTitle) {
  const { width, height } = element.getBoundingClientRect();
  const [left, right] = [MARGIN.left, width - MARGIN.right];
  const [top, bottom] = [MARGIN.top, height - MARGIN.bottom];
  const [x, y] = [scale(xSpan, [left, right]), scale(ySpan, [bottom, top])];
  const grid = (x1, y1, x2, y2) => svg("line", { class: "grid", x1, y1, x2, y2 });
  const text = (x, y, anchor, words) => svg("text", { x, y, "text-anchor": anchor }, words);
  const upright = `translate(12 ${(top + bottom) / 2}) rotate(-90)`;
  element.replaceChildren(
    ...ticks(xSpan, width / 110).flatMap((tick) => [
      grid(x(tick), top, x(tick), bottom),
      text(x(tick), bottom + 16, "middle", tick),
    ]),
    ...ticks(ySpan, height / 45).flatMap((tick) => [
      grid(left, y(tick), right, y(tick)),
      text(left - 7, y(tick) + 4, "end", tick),
    ]),
    text(0, bottom + 16, "start", xTitle),
    svg("text", { transform: upright, "text-anchor": "middle" }, yTitle),
  );
  return { x, y, top, bottom };
}

/** From the least of `values` to the greatest, with some room, and at least `least` wide. */
export function span(values, least) {
  const [low, high] = [Math.min(...values), Math.max(...values)];
  const room = Math.max(0.04 * (high - low), (least - (high - low)) / 2);
  return [low - room, high + room];
}

const scale = ([from, to], [start, end]) => (value) =>
  start + ((value - from) / (to - from)) * (end - start);

function ticks(ends, most) {
  const [low, high] = [Math.min(...ends), Math.max(...ends)];
  const rough = (high - low) / most;
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = power * [1, 2, 5, 10].find((factor) => factor * power >= rough);
  const first = Math.ceil(low / step);
  const length = Math.floor(high / step) - first + 1;
  return Array.from({ length }, (_, index) => Number(((first + index) * step).toPrecision(12)));
}
