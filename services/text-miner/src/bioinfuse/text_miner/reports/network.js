const PAGE_SIZE = 50;
const ASSERTIONS = ["asserted", "negated", "speculated"];
const getElement = (id) => document.getElementById(id);
const { genes, edges, sentences, hasKnowledge } = JSON.parse(getElement("data").textContent);
const searchKeys = genes.map(([id, symbol]) => [id.toUpperCase(), symbol.toUpperCase()]);
edges.sort((first, second) => second.counts[0] - first.counts[0] || second.score - first.score);
let visibleEdges = [];
let listedCount = 0;

// Children are appended as nodes or text, so that no input is parsed as markup.
function createElement(tag, attributes = {}, ...children) {
  const isSvg = ["g", "line", "path", "circle", "text", "title"].includes(tag);
  const element = isSvg ? document.createElementNS("http://www.w3.org/2000/svg", tag) : document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") element[name] = value;
    else element.setAttribute(name, value);
  }
  element.append(...children.flat().filter(Boolean));
  return element;
}

const describeType = (type, isDirected) => (type !== "associated" ? type : isDirected ? "acts on" : "is associated with");
const renderBadge = (text, isAlert) => createElement("span", { class: isAlert ? "badge alert" : "badge" }, text);

function selectGene(event, index) {
  event.preventDefault();
  const [id, symbol] = genes[index];
  getElement("gene").value = findGenes(symbol).length === 1 ? symbol : id;
  update();
  getElement("filters").scrollIntoView();
}

// An exact match, or else every gene whose symbol starts with the query.
function findGenes(query) {
  const key = query.trim().toUpperCase();
  const indices = [...searchKeys.keys()];
  const exact = indices.filter((index) => searchKeys[index].includes(key));
  return exact.length ? exact : indices.filter((index) => searchKeys[index][1].startsWith(key));
}

function renderSentence([sentenceIndex, assertion, type, subject, ...offsets]) {
  const [article, text] = sentences[sentenceIndex];
  const characters = [...text]; // offsets count code points
  const bounds = [0, ...offsets, characters.length];
  const parts = bounds.slice(1).map((end, index) => {
    const part = characters.slice(Math.max(...bounds.slice(0, index + 1)), end).join("");
    return index % 2 ? createElement("mark", {}, part) : part;
  });
  const source = /^\d+$/.test(article)
    ? createElement("a", { href: `https://pubmed.ncbi.nlm.nih.gov/${article}/`, rel: "noreferrer", target: "_blank" }, `PMID\u00a0${article}`)
    : article;
  const claim = subject === null ? type : `${genes[subject][1]} ${describeType(type, true)}`;
  return createElement("p", {}, parts, " ", createElement("small", {}, source), renderBadge(assertion ? ASSERTIONS[assertion] : claim, assertion));
}

function renderEdge(edge) {
  const renderGene = (index) => createElement("a", { href: "#", title: genes[index][0], onclick: (event) => selectGene(event, index) }, genes[index][1]);
  const [supporting, against, speculated] = edge.counts;
  const counts = [`${supporting} for`, against && `${against} against`, speculated && `${speculated} speculated`, `score ${edge.score.toFixed(2)}`];
  const summary = createElement("summary", {},
    renderGene(edge.a), " ", createElement("span", { class: edge.type }, describeType(edge.type, edge.directed)), " ", renderGene(edge.b),
    edge.conflict && renderBadge("conflicting signs", true), hasKnowledge && renderBadge(edge.known.length ? "known" : "new"),
    createElement("small", {}, counts.filter(Boolean).join(" · ")));
  const details = createElement("details", {}, summary);
  details.ontoggle = () => {
    if (details.children.length > 1) return;
    if (edge.known.length) details.append(createElement("p", { class: "muted" }, `Known from ${edge.known.join("; ")}`));
    for (const evidence of edge.evidence) details.append(renderSentence(evidence));
  };
  return details;
}

function listMoreEdges() {
  getElement("edges").append(...visibleEdges.slice(listedCount, (listedCount += PAGE_SIZE)).map(renderEdge));
  getElement("more").hidden = listedCount >= visibleEdges.length;
  getElement("more").textContent = `Show more (${(visibleEdges.length - listedCount).toLocaleString("en")} left)`;
}

// Fruchterman and Reingold's layout from an ellipse. A selected gene stays in the centre of its partners.
function computeLayout(nodes, links, width, height, centre) {
  const points = new Map(nodes.map((node, index) => {
    const angle = (2 * Math.PI * index) / (nodes.length - (centre !== undefined));
    const radius = node === centre ? 0 : centre !== undefined && nodes.length > 16 && index % 2 ? 0.68 : 1;
    return [node, { x: width / 2 + radius * (width / 2 - 40) * Math.cos(angle), y: height / 2 + radius * (height / 2 - 28) * Math.sin(angle) }];
  }));
  const spacing = 0.55 * Math.sqrt((width * height) / nodes.length);
  for (let step = centre === undefined ? 200 : 0; step > 0; step--) {
    for (const point of points.values()) {
      [point.dx, point.dy] = [(width / 2 - point.x) * (height / width) * 0.9, (height / 2 - point.y) * (width / height) * 0.9];
      for (const other of points.values()) {
        const force = spacing ** 2 / ((point.x - other.x) ** 2 + (point.y - other.y) ** 2 + 1);
        point.dx += (point.x - other.x) * force * 0.5;
        point.dy += (point.y - other.y) * force * 0.5;
      }
    }
    for (const edge of links) {
      const [a, b] = [points.get(edge.a), points.get(edge.b)];
      const force = (Math.hypot(a.x - b.x, a.y - b.y) / spacing) * Math.min(1, nodes.length / links.length);
      const [dx, dy] = [(a.x - b.x) * force, (a.y - b.y) * force];
      [a.dx, a.dy, b.dx, b.dy] = [a.dx - dx, a.dy - dy, b.dx + dx, b.dy + dy];
    }
    for (const point of points.values()) {
      const scale = Math.min(1, step / 5 / (Math.hypot(point.dx, point.dy) || 1));
      point.x = Math.min(width - 40, Math.max(40, point.x + point.dx * scale));
      point.y = Math.min(height - 16, Math.max(28, point.y + point.dy * scale));
    }
  }
  for (const [axis, low, high] of centre === undefined && nodes.length > 6 ? [["x", 40, width - 40], ["y", 28, height - 16]] : []) {
    const values = [...points.values()].map((point) => point[axis]);
    const [minimum, range] = [Math.min(...values), Math.max(...values) - Math.min(...values) || 1];
    for (const point of points.values()) point[axis] = low + ((point[axis] - minimum) / range) * (high - low);
  }
  return points;
}

function drawEdge(edge, points) {
  const [a, b] = [points.get(edge.a), points.get(edge.b)];
  const length = Math.hypot(b.x - a.x, b.y - a.y) - 8;
  const tip = edge.type === "inhibits" ? `M${length} -6v12` : edge.directed ? `M${length - 8} -4l8 4l-8 4` : "";
  const openEdge = () => {
    const index = visibleEdges.indexOf(edge);
    const details = getElement("edges").children[index] ?? getElement("edges").appendChild(renderEdge(edge));
    details.open = true;
    details.scrollIntoView({ block: "center" });
  };
  const transform = `translate(${a.x} ${a.y}) rotate(${(Math.atan2(b.y - a.y, b.x - a.x) * 180) / Math.PI})`;
  return createElement("g", { class: `edge ${edge.type}`, transform, "stroke-width": Math.min(4, 1.5 + Math.log2(edge.counts[0]) / 2), onclick: openEdge },
    createElement("title", {}, `${genes[edge.a][1]} ${describeType(edge.type, edge.directed)} ${genes[edge.b][1]}`),
    createElement("line", { x2: length }), createElement("path", { d: tip }));
}

function drawNetwork(centre) {
  const svg = getElement("drawing");
  const width = svg.getBoundingClientRect().width;
  const [height, maxGenes] = width < 600 ? [400, 18] : [520, 45];
  const nodes = new Set();
  for (const edge of visibleEdges) {
    if (nodes.size + !nodes.has(edge.a) + !nodes.has(edge.b) > maxGenes) break;
    nodes.add(edge.a).add(edge.b);
  }
  const links = visibleEdges.filter((edge) => nodes.has(edge.a) && nodes.has(edge.b)).slice(0, 2 * maxGenes);
  const points = computeLayout([...nodes].sort((a, b) => (a === centre) - (b === centre)), links, width, height, centre);
  svg.setAttribute("height", nodes.size ? height : 0);
  svg.replaceChildren(...links.map((edge) => drawEdge(edge, points)), ...[...points].map(([index, { x, y }]) =>
    createElement("g", { class: "node", onclick: (event) => selectGene(event, index) },
      createElement("circle", { cx: x, cy: y, r: 5 }), createElement("text", { x, y: y - 10 }, genes[index][1].slice(0, 14)))));
  getElement("drawn").textContent = links.length < visibleEdges.length ? `${links.length} of the best supported are drawn; the list has all.` : "";
}

function update() {
  const [query, type, status, minimum] = ["gene", "type", "status", "score"].map((id) => getElement(id).value);
  const matches = query.trim() ? findGenes(query) : null;
  const selected = new Set(matches);
  const statusTests = { conflict: (edge) => edge.conflict, known: (edge) => edge.known.length, new: (edge) => !edge.known.length };
  visibleEdges = edges.filter((edge) => (!matches || selected.has(edge.a) || selected.has(edge.b))
    && (!type || edge.type === type) && edge.score >= minimum && (!status || statusTests[status](edge)));
  const centre = matches?.length === 1 ? matches[0] : undefined;
  const [id, symbol, orthologs] = genes[centre] ?? [];
  const scope = id ? ` of ${symbol} (${id}${orthologs.length ? `, with its ${orthologs.join(" and ")} ortholog` : ""})` : "";
  getElement("count").textContent = matches?.length === 0 ? `No gene of this network matches “${query}”.`
    : `${visibleEdges.length.toLocaleString("en")} interaction${visibleEdges.length === 1 ? "" : "s"}${scope}. Open one for its sentences.`;
  getElement("suggestions").replaceChildren(...(matches ?? []).slice(0, 20).map((index) => createElement("option", {}, genes[index][1])));
  getElement("minimum").value = minimum;
  getElement("edges").replaceChildren();
  listedCount = 0;
  listMoreEdges();
  drawNetwork(centre);
}

if (!hasKnowledge) for (const option of [...getElement("status").options].slice(2)) option.remove();
getElement("filters").oninput = update;
getElement("filters").onsubmit = (event) => event.preventDefault();
getElement("more").onclick = listMoreEdges;
update();
