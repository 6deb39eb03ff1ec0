export const formatTime = (time) => new Date(time).toLocaleString([], { dateStyle: "medium", timeStyle: "short" });

export function formatDuration(seconds) {
  if (seconds < 60) return `${seconds.toFixed(seconds < 10 ? 1 : 0)} s`;
  return seconds < 7200 ? `${Math.round(seconds / 60)} min` : `${(seconds / 3600).toFixed(1)} h`;
}

export function formatElapsed({ created, started, finished, seconds }) {
  const runSeconds = Math.max(0, new Date(finished ?? Date.now()) - new Date(started ?? created)) / 1000;
  return formatDuration(finished ? (seconds ?? runSeconds) : seconds + runSeconds);
}

export const formatTitle = (job) => job.name ?? job.kind;

export function formatFileNames(job) {
  const names = [...new Set(Object.values(job.input_names))];
  return names.length > 4 ? `${names.slice(0, 3).join(", ")} and ${names.length - 3} more` : names.join(", ");
}

export const getProgress = (job) => job.steps.reduce((sum, step) => sum + step.progress, 0) / job.steps.length;

export function formatSize(bytes) {
  const power = Math.min(3, Math.floor(Math.log10(bytes || 1) / 3));
  return `${(bytes / 1000 ** power).toFixed(power ? 1 : 0)} ${["B", "kB", "MB", "GB"][power]}`;
}

export const formatLabel = (name) => name.replaceAll("_", " ").replace(/^./, (letter) => letter.toUpperCase());

export function formatValue(item) {
  if (typeof item === "number") return item.toLocaleString("en", { maximumSignificantDigits: Number.isInteger(item) ? 21 : 4 });
  return Array.isArray(item) ? item.map(formatValue).join(", ") : String(item ?? "");
}

// Nested data as [path, value] pairs. A row of results is named by its identifying cells, so that jobs line up.
export function flatten(data, path = []) {
  const isScalar = (item) => item === null || typeof item !== "object";
  if (isScalar(data) || (Array.isArray(data) && data.every(isScalar))) return [[path.join(" › "), data]];
  if (!Array.isArray(data)) return Object.entries(data).flatMap(([key, item]) => flatten(item, [...path, key]));
  const isIdentifier = ([name, cell]) => (name === "rows" ? !path.includes("subgroups") : typeof cell === "string" && !["verdict", "release"].includes(name));
  const names = data.map((row) => Object.entries(row ?? {}).filter(isIdentifier).map(([, cell]) => cell).join(", "));
  const distinct = new Set(names).size === data.length && names.every(Boolean);
  return data.flatMap((row, i) => flatten(row, [...path, distinct ? names[i] : i + 1]));
}
