import { request } from "../api.js";
import { card, h, table } from "../dom.js";
import { flatten, formatFileNames, formatTime, formatTitle, formatValue } from "../format.js";

const HEADLINE_SCORES = {
  c_index: "Harrell's C", auc: "AUC", accuracy: "Accuracy", top5_accuracy: "Top-5 accuracy", f1: "F1", macro_f1: "Macro F1",
  sensitivity: "Sensitivity", specificity: "Specificity", precision: "Precision", recall: "Recall",
  brier: "Brier score", integrated_brier: "Integrated Brier score",
};
// A field that is unset shows in the results as the values that it resolved to.
const RESULT_COLUMNS = { features: "features", classifiers: "classifier", kernels: "kernel" };

const isEmpty = (value) => value == null || (typeof value === "object" && !Object.keys(value).length);
const roundScore = (value) => Number(value.toFixed(4)) + 0; // adding 0 turns -0 into 0
const formatChange = (a, b) => `${roundScore(b - a) > 0 ? "+" : ""}${formatValue(roundScore(b - a))}`;

function listLeaves(value) {
  return value !== null && typeof value === "object" ? Object.values(value).flatMap(listLeaves) : [value];
}

async function loadJobSummary(id) {
  const job = await request(`/v1/jobs/${id}`);
  const files = new Map(await Promise.all(Object.entries(job.inputs).map(async ([source, artifactId]) => {
    const { name, files: blobs } = await request(`/v1/artifacts/${artifactId}?lineage=false`);
    return [source, { name, hash: Object.values(blobs).map((blob) => blob.sha256).join() }];
  })));
  const metrics = job.outputs["metrics.json"] ? await request(`/v1/jobs/${id}/outputs/metrics.json`) : {};
  const spec = { ...job.spec };
  for (const [field, column] of Object.entries(RESULT_COLUMNS)) {
    if (field in spec && isEmpty(spec[field]) && metrics.results) spec[field] = [...new Set(metrics.results.map((row) => row[column]))];
  }
  // The one unset file field whose default depends on others: its files are the inputs that no field names.
  if ("ontologies" in spec && isEmpty(spec.ontologies)) spec.ontologies = [...files.keys()].filter((source) => !listLeaves(spec).includes(source));
  const settings = new Map(Object.entries(spec).flatMap(([field, value]) => {
    const fieldFiles = listLeaves(value).map((leaf) => files.get(leaf)).filter(Boolean);
    if (fieldFiles.length) {
      const text = fieldFiles.map(({ name, hash }) => `${name} (${hash.slice(0, 8)})`).join(", ");
      return [[field, { text, identity: fieldFiles.map(({ hash }) => hash).sort().join() }]];
    }
    return flatten(value, [field]).map(([name, item]) => [name, { text: formatValue(item), identity: [item ?? []].flat().toSorted().join() }]);
  }));
  const scores = new Map(flatten(metrics).filter(([name, item]) => typeof item === "number" && !name.startsWith("columns ›")));
  const renderLink = () => h("a", { href: `#/jobs/${id}` }, formatTitle(job), h("small", {}, formatTime(job.created), " ", h("code", {}, id.slice(0, 6))));
  return { job, renderLink, settings, scores, headline: metrics.selected ?? metrics };
}

function renderHeadline(jobs) {
  const rows = Object.entries(HEADLINE_SCORES).filter(([name]) => jobs.every(({ headline }) => typeof headline[name] === "number")).map(([name, label]) => {
    const [a, b] = jobs.map(({ headline }) => ({ value: headline[name], interval: headline.intervals?.[name] ?? (name === "accuracy" ? headline.interval : null) }));
    const renderCell = ({ value, interval }) => [value.toFixed(3), interval && h("small", {}, interval.map((bound) => bound?.toFixed(3)).join(" to "))];
    const better = jobs[Number(b.value > a.value !== name.endsWith("brier"))];
    let verdict = `${jobs.indexOf(better) ? "Second" : "First"}`;
    if (a.value.toFixed(3) === b.value.toFixed(3)) verdict = "Equal";
    else if (!a.interval || !b.interval) verdict += ", with no interval to judge by";
    else if (a.interval[0] <= b.interval[1] && b.interval[0] <= a.interval[1]) verdict += ", but the intervals overlap";
    return [label, renderCell(a), renderCell(b), verdict];
  });
  if (!rows.length) return null;
  const dataFields = ["table", "test", "train", "documents", "corpus"];
  const differ = dataFields.some((field) => jobs[0].settings.get(field)?.identity !== jobs[1].settings.get(field)?.identity);
  return card("Headline scores", differ && h("p", { class: "hint" }, "The jobs read different data, so a higher score need not mean a better model."),
    table("Headline scores", ["Score, with its 95% interval", ...jobs.map((job) => job.renderLink()), "Better"], rows));
}

export async function comparePage(context, firstId, secondId) {
  const jobs = await Promise.all([firstId, secondId].map(loadJobSummary));
  const [first, second] = jobs;
  const renderTable = (label, heading, rows, ...more) => table(label, [heading, ...jobs.map((job) => job.renderLink()), ...more], rows);
  const settings = [...new Set([...first.settings.keys(), ...second.settings.keys()])]
    .map((name) => [name, first.settings.get(name), second.settings.get(name)])
    .filter(([, a, b]) => (a?.identity ?? "") !== (b?.identity ?? ""))
    .map(([name, a, b]) => [name, a?.text || "–", b?.text || "–"]);
  const scores = [...first.scores].map(([name, a]) => [name, a, second.scores.get(name)])
    .filter(([, a, b]) => b !== undefined && roundScore(b - a) !== 0)
    .map(([name, a, b]) => [name, formatValue(roundScore(a)), formatValue(roundScore(b)), formatChange(a, b)]);
  const headline = renderHeadline(jobs);
  return [
    h("h1", {}, "Compare two jobs"),
    jobs.map(({ job }, i) => h("p", { class: "hint" }, `${i ? "Second" : "First"}: ${formatTitle(job)} · ${formatFileNames(job)}`)),
    headline,
    card("Settings that differ", settings.length ? renderTable("Inputs", "Field", settings) : h("p", {}, "None.")),
    card(null, h("details", { open: !headline }, h("summary", {}, `All scores that differ (${scores.length})`), renderTable("Scores", "Metric", scores, "Change"))),
  ];
}
