// For each model family: its form, an example for it, the request body, and the rendering of a prediction.

import { request } from "./api.js";
import { h, renderField, table } from "./dom.js";
import { formatLabel, formatValue } from "./format.js";

const encodeJson = (data) => ({ type: "application/json", body: JSON.stringify(data) });
const formatPercent = (probability) => `${(probability * 100).toFixed(probability < 0.01 || probability > 0.99 ? 1 : 0)}%`;
const getLetter = (index) => String.fromCharCode(65 + index);

function renderEvidence(row, omittedColumns) {
  const entries = Object.entries(row).filter(([name, item]) => !omittedColumns.includes(name) && formatValue(item));
  const renderLines = (item) => formatValue(item).split(/\n| \| |; (?=[^;]*\([+−-][\d.]+\)(?:;|$))/).map((line) => h("dd", {}, line));
  return h("dl", {}, entries.map(([name, item]) => [h("dt", {}, formatLabel(name)), renderLines(item)]));
}

async function createCohortForm({ inputs: columns }, jobId) {
  const { outcome } = await request(`/v1/jobs/${jobId}/outputs/model/mapping.json`);
  const positive = outcome.positive?.length && outcome.type !== "survival" ? ` = ${outcome.positive.join(" or ")}` : "";
  const outcomeName = outcome.label || `${outcome.column}${positive}`;
  const placeholders = { code: "a code", code_list: "codes, separated by ;" };
  const controls = columns.map((column, i) => (column.values?.length
    ? h("select", { id: `column-${i}` }, h("option", { value: "" }, "not known"), column.values.map((value) => h("option", { value }, value)))
    : h("input", { id: `column-${i}`, inputmode: column.type === "number" && "decimal", placeholder: placeholders[column.type] ?? "not known" })));
  const getLabel = (name) => columns.find((column) => column.name === name)?.label || name;

  // A warning starts with its column's name, or lists the missing columns.
  function labelWarning(warning) {
    if (warning.startsWith("missing: ")) return `Not known: ${warning.slice(9).split(", ").map(getLabel).join(", ")}`;
    const { name } = columns.filter((column) => warning.startsWith(`${column.name} `)).sort((a, b) => b.name.length - a.name.length)[0] ?? {};
    return name ? `${getLabel(name)}:${warning.slice(name.length)}` : warning;
  }
  function describePrediction(row) {
    if ("risk" in row) return [formatPercent(row.probability), `probability of ${outcomeName} by ${row.horizon} ${outcome.unit ?? ""}`];
    if ("alternatives" in row) return [String(row.prediction), `the most likely ${outcomeName}, at ${formatPercent(row.probability)}`];
    return [formatPercent(row.probability), `probability of ${outcomeName}; predicted ${row.prediction ? "yes" : "no"} at a threshold of 50%`];
  }
  return {
    action: "Score this patient",
    element: h("div", { class: "grid" }, columns.map((column, i) => renderField(getLabel(column.name), controls[i]))),
    fillExample: () => columns.forEach((column, i) => (controls[i].value = column.example ?? "")),
    read: () => encodeJson([Object.fromEntries(columns.map((column, i) => [column.name, controls[i].value.trim() || null]))]),
    render([row]) {
      const [value, caption] = describePrediction(row);
      const screening = "screening" in row ? `${row.screening ? "At or above" : "Below"} the screening threshold of ${formatValue(100 * row.threshold)}%` : "";
      return [
        row.warnings && h("ul", { class: "notices", "aria-label": "Warnings" }, row.warnings.split("; ").map((warning) => h("li", {}, labelWarning(warning)))),
        h("p", { class: "answer" }, value, h("small", {}, caption)),
        h("progress", { class: "wide", value: row.probability, "aria-label": "Probability" }),
        renderEvidence({ ...row, screening }, ["row", "probability", "prediction", "threshold", "horizon", "warnings"]),
        h("p", { class: "hint" }, "For research, not for diagnosis."),
      ];
    },
  };
}

function createInteractionForm(marker, jobId, job) {
  const text = h("textarea", { id: "abstract", rows: 9, required: true });
  const getGene = (row, side) => row[`symbol_${side}`] || row[`gene_${side}`];
  const describePair = (row) => {
    const [first, second] = row.prediction && String(row.subject) === String(row.gene_b) ? "ba" : "ab";
    const verb = row.type === "associated" ? (row.subject ? "acts on" : "–") : row.type;
    return `${getGene(row, first)} ${row.prediction ? verb : "–"} ${getGene(row, second)}`;
  };
  const getVerdict = (row) => (row.prediction ? "yes" : ["negated", "speculated"].includes(row.assertion) ? row.assertion : "no");
  const [a, b, c] = "builtin:made-up-genes" in job.inputs ? ["LUMX1", "LUMX2", "MOOR5"] : ["MDM2", "TP53", "EGFR"];
  return {
    action: "Find interactions",
    element: renderField("Abstract", text, "Plain text, or a PubTator record."),
    fillExample: () => (text.value = `${a} binds ${b} and inhibits its activity. We also measured ${c} and ${b} in each sample.`),
    read: () => ({ type: "text/plain", body: text.value }),
    render: (rows) => (rows.length
      ? table("Gene pairs", ["Genes", "Interact", "Score", "Sentence"], rows.toSorted((x, y) => y.prediction - x.prediction || y.score - x.score).map((row) => [
        h("strong", { class: "artifact" }, describePair(row)),
        h("span", { class: `badge ${row.prediction ? "succeeded" : ""}` }, getVerdict(row)),
        row.score.toFixed(2), row.sentence]))
      : h("p", {}, "No sentence names two genes that this model knows.")),
  };
}

function createQuestionForm() {
  const question = h("textarea", { id: "question", rows: 3, required: true });
  const optionLines = h("textarea", { id: "options", rows: 5, required: true });

  // Letters are labels only if every line has its own, in order: "C. difficile" alone is an option.
  function parseOptions() {
    const lines = optionLines.value.split("\n").map((line) => line.trim()).filter(Boolean);
    const matches = lines.map((line, i) => line.match(new RegExp(`^\\(?${getLetter(i % 26)}[.):]\\s+(.+)`, "i")));
    return matches.every(Boolean) ? matches.map((match) => match[1]) : lines;
  }
  return {
    action: "Answer",
    element: [renderField("Question", question), renderField("Options", optionLines, "One on each line.")],
    fillExample() {
      question.value = "Which finding is a sign of myocardial ischemia?";
      optionLines.value = "Normal perfusion\nST depression\nSinus rhythm\nLow cholesterol";
    },
    read: () => encodeJson({ question: question.value, options: parseOptions() }),
    render([row]) {
      const options = parseOptions();
      const rows = row.probabilities.split(" ").map((probability, i) => [`${getLetter(i)}. ${options[i]}`, formatPercent(Number(probability))]);
      return [
        h("p", { class: "answer" }, `${row.answer}. ${options[row.answer.charCodeAt(0) - 65]}`, h("small", {}, `probability ${formatPercent(row.probability)}`)),
        String(row.supported) === "0" && h("p", { class: "notices" }, "No passage supports this answer."),
        table("Probabilities", ["Option", "Probability"], rows),
        renderEvidence(row, ["id", "answer", "probability", "option", "question", "probabilities", "supported"]),
      ];
    },
  };
}

export const MODEL_FORMS = { cohort: createCohortForm, ggi: createInteractionForm, questions: createQuestionForm };
