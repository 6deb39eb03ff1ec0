import { poll, request } from "../api.js";
import { renderDemoCards } from "../demos.js";
import { badge, card, h, replaceContent, table } from "../dom.js";
import { formatElapsed, formatFileNames, formatTime, formatTitle, getProgress } from "../format.js";

const STATES = ["queued", "running", "succeeded", "failed", "canceled"];
const FILTERS = ["search", "state", "kind"];
const selectedIds = new Set(); // kept across filters and pages

export async function jobsPage({ signal, query }) {
  const list = h("div");
  const filters = Object.fromEntries(FILTERS.map((name) => [name, query.get(name)]));
  const pageTokens = query.get("pages")?.split(",") ?? []; // one for each page after the first
  const encodeQuery = (values) => new URLSearchParams(Object.entries(values).filter(([, value]) => value));
  const getAddress = (changes) => `#/jobs?${encodeQuery({ ...filters, ...changes })}`;
  let renderedPage;

  const compare = h("button", {
    disabled: selectedIds.size !== 2,
    onclick: () => {
      location.hash = `#/compare/${[...selectedIds].join("/")}`;
      selectedIds.clear();
    },
  }, "Compare two jobs");
  const createCheckbox = (id) => h("input", {
    type: "checkbox", id: `pick-${id}`, checked: selectedIds.has(id), "aria-label": `Pick job ${id} to compare`,
    onchange: () => {
      selectedIds.delete(id) || selectedIds.add(id);
      if (selectedIds.size > 2) {
        const [oldest] = selectedIds;
        selectedIds.delete(oldest);
        Object.assign(document.getElementById(`pick-${oldest}`) ?? {}, { checked: false });
      }
      compare.disabled = selectedIds.size !== 2;
    },
  });
  const createPageLink = (label, tokens) => h("a", { class: "button", id: label, href: getAddress({ pages: tokens.join(",") }) }, label);

  async function draw() {
    const parameters = encodeQuery({ ...filters, page_token: pageTokens.at(-1) });
    const page = await request(`/v1/jobs?${parameters}`);
    if (renderedPage === (renderedPage = JSON.stringify(page))) return;
    const focusedId = document.activeElement?.id;
    const rows = page.jobs.map((job) => [
      createCheckbox(job.id),
      [h("a", { href: `#/jobs/${job.id}`, id: `open-${job.id}` }, formatTitle(job)),
        h("small", {}, [job.name && job.kind, job.owner !== "admin" && job.owner, formatFileNames(job)].filter(Boolean).join(" · "))],
      badge(job.state),
      h("progress", { value: getProgress(job), class: job.state, "aria-label": "Progress" }),
      formatTime(job.created),
      formatElapsed(job),
      h("code", { title: job.id }, job.id.slice(0, 6)),
    ]);
    const renderEmptyList = async () => (parameters.size ? h("p", { class: "hint" }, page.next_page_token ? "No match among these jobs. Try the older ones." : "No job matches.")
      : [h("p", { class: "hint" }, "No jobs yet. Start with a demo, or ", h("a", { href: "#/study" }, "study a table of your own"), "."), await renderDemoCards()]);
    replaceContent(list,
      rows.length ? card(null, table("Jobs", ["", "Job", "State", "Progress", "Created", "Took", "Id"], rows)) : await renderEmptyList(),
      h("div", { class: "actions" },
        pageTokens.length > 0 && createPageLink("Newer", pageTokens.slice(0, -1)),
        page.next_page_token && createPageLink("Older", [...pageTokens, page.next_page_token])));
    if (focusedId) document.getElementById(focusedId)?.focus();
  }

  const createFilter = (tag, name, attributes, ...children) => h(tag, {
    id: `filter-${name}`, onchange: ({ target }) => (location.hash = getAddress({ [name]: target.value.trim() })), ...attributes,
  }, children);
  const createSelect = (name, choices) => createFilter("select", name, { "aria-label": `Filter by ${name}` },
    h("option", { value: "" }, `Any ${name}`), choices.map((choice) => h("option", { selected: choice === filters[name] }, choice)));

  const kinds = (await request("/v1/kinds")).map(({ kind }) => kind);
  await poll(signal, draw);
  return [
    h("div", { class: "heading" }, h("h1", {}, "Jobs"), h("div", { class: "actions" },
      createFilter("input", "search", { type: "search", value: filters.search, maxlength: 200, placeholder: "Name, file or id", "aria-label": "Search" }),
      createSelect("state", STATES), createSelect("kind", kinds), compare, h("a", { class: "button primary", href: "#/new" }, "New job"))),
    list,
  ];
}
