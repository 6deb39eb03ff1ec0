// A form control for each field of a JSON Schema. A control is {element, read}; `read` gives undefined for the default.

import { alertBox, h, renderHelpText, replaceContent } from "./dom.js";
import { createFilePicker } from "./file-picker.js";
import { formatLabel } from "./format.js";

// The field's schema with references followed and `null` taken out of its choices.
export function resolveSchema(field, root) {
  if (field.$ref) return { ...root.$defs[field.$ref.split("/").at(-1)], ...field, $ref: undefined };
  const choices = field.anyOf?.filter(({ type }) => type !== "null");
  if (choices?.length === 1) return { ...resolveSchema(choices[0], root), ...field, anyOf: undefined };
  return { "x-file": choices?.find((choice) => choice["x-file"])?.["x-file"], ...field };
}

// `initial` is the value to start with, and `fileNames` names the uploads in it.
export function createFormField(name, field, root, required, initial, fileNames) {
  const id = `field-${name}`;
  const problem = h("div", { id: `${id}-problem` });
  const { element, read } = createControl(id, name, field, root, initial, fileNames);
  const input = element.id === id ? element : element.querySelector(`#${id}`);
  input.setAttribute("aria-describedby", `${id}-hint ${id}-problem`);
  return {
    read,
    element: h("div", { class: "field" },
      h("label", { for: id, id: `${id}-label` }, formatLabel(name), required && h("span", { class: "required" }, "required")),
      h("p", { class: "hint", id: `${id}-hint` }, renderHelpText(field.description)), element, problem),
    showError(message) {
      replaceContent(problem, message && alertBox(message));
      input.ariaInvalid = message ? "true" : null;
      if (message) {
        input.closest("details")?.setAttribute("open", "");
        input.focus();
      }
    },
  };
}

function createControl(id, name, field, root, initial, fileNames) {
  const items = field.items && resolveSchema(field.items, root);
  if (field["x-file"] && field.anyOf?.some(({ type }) => type === "boolean")) return createOptionalFilePicker(id, name, field, initial, fileNames);
  if (field["x-file"]) return createFilePicker(id, name, field, initial, fileNames);
  if (field.enum || field.type === "boolean") return createSelect(id, field.enum ?? [true, false], field.default, initial);
  if (items?.enum) return createCheckboxes(id, items.enum, field.default ?? [], initial);
  const isStructured = field.type === "object" || (items && items.type !== "string" && !items.anyOf);
  const format = (value) => (isStructured && value != null ? JSON.stringify(value) : [value ?? ""].flat().join(", "));
  const element = h(isStructured ? "textarea" : "input", { id, placeholder: format(field.default), spellcheck: "false" });
  if (["integer", "number"].includes(field.type)) element.inputMode = "decimal";
  const initialText = (element.value = format(initial) === format(field.default) ? "" : format(initial));
  function read() {
    const text = element.value.trim();
    if (element.value === initialText) return initial;
    if (!text) return undefined;
    if (isStructured) return parseJson(text);
    return items ? text.split(/\s*,\s*/) : text; // the gateway parses numbers, and says what is wrong with them
  }
  return { element, read };
}

function parseJson(text) {
  try {
    return JSON.parse(text);
  } catch (error) {
    throw new Error(`Write this field as JSON. ${error.message}`);
  }
}

function createSelect(id, choices, defaultValue, initial) {
  const all = defaultValue == null ? [undefined, ...choices] : choices;
  const label = (item) => ({ true: "yes", false: "no", undefined: "automatic" })[item] ?? String(item);
  const element = h("select", { id }, all.map((item) => h("option", { selected: item === (initial ?? defaultValue) }, label(item))));
  return { element, read: () => all[element.selectedIndex] };
}

function createCheckboxes(id, choices, defaultValue, initial) {
  const boxes = choices.map((item) => h("input", { type: "checkbox", checked: (initial ?? defaultValue).includes(item) }));
  const element = h("div", { id, class: "choices", role: "group", tabindex: -1, "aria-labelledby": `${id}-label` },
    boxes.map((box, i) => h("label", {}, box, choices[i])));
  const isUnchanged = () => boxes.every((box) => box.checked === box.defaultChecked);
  return { element, read: () => (isUnchanged() ? initial : choices.filter((_, i) => boxes[i].checked)) };
}

// Off, on, or on with files of the user's own.
function createOptionalFilePicker(id, name, field, initial, fileNames) {
  const isFlag = typeof initial === "boolean";
  const flag = createSelect(id, [true, false], field.default, isFlag ? initial : undefined);
  const files = createFilePicker(`${id}-files`, name, { "x-file": field["x-file"] }, isFlag ? undefined : initial, fileNames);
  files.element.querySelector("input").ariaLabel = `${formatLabel(name)} files`;
  return { element: h("div", { class: "stack" }, flag.element, files.element), read: async () => (await files.read()) ?? flag.read() };
}
