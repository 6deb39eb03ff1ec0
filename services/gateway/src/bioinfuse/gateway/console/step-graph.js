// Draws a job's steps, a column for each stage.

import { svg } from "./dom.js";
import { formatDuration } from "./format.js";

const [WIDTH, HEIGHT, COLUMN_GAP, ROW_GAP, LETTERS] = [226, 46, 44, 8, 32];

const truncate = (text) => (text.length > LETTERS ? `${text.slice(0, LETTERS - 1)}…` : text);

export function formatStepStatus(step) {
  if (step.state === "succeeded") return step.cached ? "reused" : formatDuration(step.seconds);
  return step.state === "running" ? step.note || `${Math.round(step.progress * 100)}%` : step.note || step.state;
}

export function renderStepGraph(steps) {
  const counts = [];
  const cells = [];
  for (const step of steps) {
    const column = Math.max(-1, ...step.needs.map((need) => cells[need].column)) + 1;
    counts[column] = (counts[column] ?? 0) + 1;
    cells.push({ column, row: counts[column] - 1 });
  }
  const rows = Math.max(...counts);
  const centre = Math.min(rows, 8); // a tall graph scrolls, so short columns stay in the first screen
  const positions = cells.map(({ column, row }) => ({
    x: 1 + column * (WIDTH + COLUMN_GAP),
    y: 1 + (row + Math.max(0, centre - counts[column]) / 2) * (HEIGHT + ROW_GAP),
  }));

  const edges = steps.flatMap((step, i) => step.needs.filter((need) => cells[need].column === cells[i].column - 1).map((need) => {
    const [x1, y1, x2, y2] = [positions[need].x + WIDTH, positions[need].y + HEIGHT / 2, positions[i].x, positions[i].y + HEIGHT / 2];
    return svg("path", { class: "edge", d: `M${x1} ${y1}C${(x1 + x2) / 2} ${y1} ${(x1 + x2) / 2} ${y2} ${x2} ${y2}` });
  }));
  const nodes = steps.map((step, i) => svg("g", { class: `step ${step.state}`, transform: `translate(${positions[i].x} ${positions[i].y})` },
    svg("title", {}, `${step.name}: ${step.state}`),
    svg("rect", { class: "box", width: WIDTH, height: HEIGHT, rx: 7 }),
    svg("rect", { class: "done", width: WIDTH * step.progress, height: HEIGHT, rx: 7 }),
    svg("text", { x: 11, y: 19 }, truncate(step.name)),
    svg("text", { x: 11, y: 36, class: "detail" }, truncate(`${step.service} · ${formatStepStatus(step)}`))));

  const [width, height] = [counts.length * (WIDTH + COLUMN_GAP) - COLUMN_GAP + 2, rows * (HEIGHT + ROW_GAP) - ROW_GAP + 2];
  const graph = svg("svg", { class: "graph", width, viewBox: `0 0 ${width} ${height}`, role: "img", "aria-label": "The job's steps" }, edges, nodes);
  graph.style.minWidth = `${width * 0.75}px`;
  return graph;
}
