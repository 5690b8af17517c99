// A combobox whose options come from the server. Names are only ever set as text.
const make = (tag, properties) => Object.assign(document.createElement(tag), properties);

export default function ({ parentElement, data, key, setTriggerValue }) {
  const send = (event, value) => setTriggerValue(event, { value });
  let root = parentElement.querySelector(".kpar-picker");
  if (!root) {
    root = parentElement.appendChild(make("div", { className: "kpar-picker", active: 0 }));
    const field = make("input", { role: "combobox", autocomplete: "off", spellcheck: false, maxLength: 200 });
    root.append(make("label"), field, make("button", { textContent: "×", ariaLabel: "Clear" }), make("ul", { role: "listbox" }));
  }
  const [label, input, clear, list] = root.children;
  const isOpen = () => document.activeElement === input;
  const isCurrent = () => data.query === input.value;

  function pick([id, name]) {
    root.entered = false;
    clearTimeout(root.timer);
    input.blur();
    if (data.value) input.value = name;
    send("picked", id);
  }

  function draw() {
    input.ariaExpanded = isOpen();
    list.hidden = !isOpen();
    list.ariaBusy = !isCurrent();
    if (!isOpen()) return (input.value = data.value), list.replaceChildren();
    if (root.entered && isCurrent() && data.options.length) return pick(data.options[root.active] ?? data.options[0]);
    const rows = data.options.map((option, place) => {
      const row = make("li", { role: "option", id: `${key}-${place}`, ariaSelected: place === root.active });
      row.append(make("span", { textContent: option[1] }), make("small", { textContent: option[2] }));
      row.onmousedown = (event) => (event.preventDefault(), pick(option));
      return row;
    });
    list.replaceChildren(...(rows.length ? rows : [make("li", { textContent: "Nothing matches" })]));
    input.setAttribute("aria-activedescendant", `${key}-${root.active}`);
  }

  function search() {
    Object.assign(root, { active: 0, entered: false });
    clearTimeout(root.timer);
    root.timer = setTimeout(() => send("typed", input.value), 120);
    draw();
  }

  label.textContent = input.ariaLabel = data.label;
  label.htmlFor = input.id = `${key}-input`;
  input.placeholder = data.value || "Search…";
  clear.hidden = !data.clearable;
  clear.onclick = () => send("cleared", true);
  input.oninput = search;
  input.onblur = draw;
  input.onfocus = () => {
    input.value = "";
    isCurrent() ? draw() : search();
  };
  input.onkeydown = (event) => {
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (event.key === "Escape") return input.blur();
    if (event.isComposing || (!step && event.key !== "Enter")) return;
    event.preventDefault();
    if (step) root.active = Math.max(0, Math.min(data.options.length - 1, root.active + step));
    else root.entered = true; // it picks once the server has answered what was typed
    draw();
  };
  draw();
}
