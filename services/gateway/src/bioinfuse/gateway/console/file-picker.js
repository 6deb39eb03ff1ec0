// The control for a field that takes files: uploads, built-in files and earlier jobs' outputs.

import { upload, uploadDirectory } from "./api.js";
import { h, replaceContent } from "./dom.js";
import { formatLabel } from "./format.js";

// An item is {source, label}, with `key` if the field names it, and `pending` or `error` if it is an upload.
function listItems(value, fileNames) {
  if (value == null) return [];
  const isNamed = typeof value === "object" && !Array.isArray(value);
  return (isNamed ? Object.entries(value) : [value].flat().map((source) => [undefined, source]))
    .map(([key, source]) => ({ key, source, label: (source.startsWith("artifact:") && fileNames[source]) || source }));
}

export function createFilePicker(id, name, field, initial, fileNames = {}) {
  const shape = field["x-file"];
  const isMultiple = shape === "many" || shape === "named" || field.type === "array";
  const isDirectory = shape === "model" || shape === "folder";
  const defaults = typeof field.default === "string" ? [field.default] : Object.values(field.default ?? {});
  const hint = shape === "model" ? "A hub name, or an earlier job's model" : "A built-in file, or an earlier job's output";
  const textInput = h("input", { id, list: "sources", placeholder: defaults.join(", ") || hint, spellcheck: "false" });
  const list = h("ul", { class: "chips", "aria-live": "polite" });
  let items = listItems(initial, fileNames);

  function setItems(next) {
    items = next;
    replaceContent(list, items.map((item) => h("li", { class: item.error && "failed" },
      item.key && `${item.key}: `, item.label, item.pending && " (uploading…)", item.error && " (not uploaded)",
      h("button", {
        type: "button", "aria-label": `Remove ${item.label}`,
        onclick: () => {
          setItems(items.filter((other) => other !== item));
          textInput.focus();
        },
      }, "×"))));
    uploadButton.firstChild.textContent = items.length ? "Replace" : `Upload${isDirectory ? " a directory" : ""}`;
    addButton.hidden = !isMultiple || !items.length;
    list.dispatchEvent(new Event("input", { bubbles: true }));
  }

  function addTypedSource() {
    const source = textInput.value.trim();
    textInput.value = "";
    if (source) setItems([...(isMultiple ? items : []), { source, label: source }]);
  }

  function startUpload(selection) {
    const item = { label: isDirectory ? selection[0].webkitRelativePath.split("/")[0] : selection.name };
    item.pending = (isDirectory ? uploadDirectory : upload)(selection)
      .then((artifact) => (item.source = `artifact:${artifact.id}`), (error) => (item.error = error.message))
      .then(() => {
        item.pending = null;
        setItems(items);
      });
    return item;
  }

  const createUploadButton = (action, keepsItems) => h("label", { class: "button upload" }, action, h("input", {
    type: "file", id: `${id}-${action.toLowerCase()}`, multiple: isMultiple, webkitdirectory: isDirectory,
    "aria-label": `${action} ${formatLabel(name)}`,
    onchange: ({ target }) => {
      const files = [...target.files];
      target.value = "";
      if (!files.length) return;
      if (!keepsItems) textInput.value = "";
      setItems([...(keepsItems ? items : []), ...(isDirectory ? [files] : files).map(startUpload)]);
    },
  }));
  const [uploadButton, addButton] = [createUploadButton("Upload", false), createUploadButton("Add", true)];

  textInput.addEventListener("keydown", (event) => {
    if (event.key === "Enter" && textInput.value) {
      event.preventDefault();
      addTypedSource();
    }
  });
  // On a pick from the list, but not on blur: a new chip would move the button that is being clicked.
  if (isMultiple) textInput.addEventListener("change", () => document.activeElement === textInput && addTypedSource());

  async function read() {
    addTypedSource();
    await Promise.all(items.map((item) => item.pending));
    const failed = items.find((item) => item.error);
    if (failed) throw new Error(`${failed.label} was not uploaded. ${failed.error} Choose it again, or remove it.`);
    if (!items.length) return undefined;
    if (shape !== "named") return isMultiple ? items.map(({ source }) => source) : items[0].source;
    const named = {};
    for (const [i, { key, source, label }] of items.entries()) {
      const stem = key ?? label.split(/[:/]/).at(-1).split(".")[0];
      named[Object.hasOwn(named, stem) ? `${stem}-${i + 1}` : stem] = source;
    }
    return named;
  }

  setItems(items);
  return { element: h("div", {}, h("div", { class: "row" }, textInput, uploadButton, addButton), list), read };
}
