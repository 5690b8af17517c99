// A table with bars in its cells. Names are only ever set as text.

function cell(column, row) {
  const made = make("td", { className: column.values ? `number ${column.look}` : "" });
  made.append(make("span", { textContent: column.texts[row] }));
  for (const line of column.under?.[row].split("\n") ?? []) made.append(make("small", { textContent: line }));
  if (column.look === "plain" || !column.values) return made;
  const sizes = column.values.map((value, place) => (column.apart?.[place] ? 0 : value));
  const value = sizes[row];
  const low = Math.min(0, ...sizes);
  const span = Math.max(0, ...sizes) - low || 1;
  made.classList.toggle("negative", value < 0);
  made.style.setProperty("--start", (Math.min(0, value) - low) / span);
  made.style.setProperty("--size", column.look === "bar" ? Math.abs(value) / span : Math.min(1, Math.abs(value)));
  return made;
}

export default function ({ parentElement, data, setTriggerValue }) {
  const root = parentElement.querySelector(".kpar-table") ?? parentElement.appendChild(make("div", { className: "kpar-table" }));
  root.send = sender(root, data, setTriggerValue);
  const content = JSON.stringify({ ...data, selected: null, handled: null });
  if (root.content !== content) {
    // An edit leaves most rows, and so keeps the place. Another list starts at its top.
    const names = data.ids ?? (data.columns.find((column) => !column.values) ?? data.columns[0]).texts;
    const kept = (root.names ?? []).filter((name) => names.includes(name)).length;
    const top = 2 * kept >= root.names?.length ? root.scrollTop : 0;
    Object.assign(root, { content, names });
    draw();
    root.scrollTop = top;
  }
  mark(data.selected);

  function mark(id) {
    root.selected = id;
    const leaving = root.outbox.filter(({ name }) => name === "acted").map(({ value }) => value);
    for (const line of root.querySelectorAll("tbody tr")) {
      line.ariaSelected = Boolean(data.ids) && line.dataset.id === id;
      line.hidden = leaving.includes(line.dataset.id);
    }
  }

  function act(line) {
    root.send("acted", line.dataset.id);
    (line.nextSibling ?? line.previousSibling)?.querySelector("button").focus({ preventScroll: true });
    mark(root.selected);
  }

  function line(row) {
    const made = make("tr");
    made.append(...data.columns.map((column) => cell(column, row)));
    if (data.ids) made.dataset.id = data.ids[row];
    if (data.selectable) {
      made.tabIndex = 0;
      made.onclick = () => (root.send("selected", data.ids[row]), mark(data.ids[row]));
      made.onkeydown = (event) => event.key === "Enter" && event.target === made && made.click();
    }
    if (data.action) {
      const onclick = (event) => (event.stopPropagation(), act(made));
      made.appendChild(make("td", { className: "number" })).append(make("button", { textContent: data.action, onclick }));
    }
    return made;
  }

  function draw() {
    const order = [...data.columns[0].texts.keys()];
    const table = make("table");
    const head = table.createTHead().insertRow();
    data.columns.forEach((column) => {
      const sign = root.sorted?.title === column.title ? root.sorted.sign : 0;
      const title = make("th", { textContent: column.title, title: column.hint, className: column.values ? `number ${column.look}` : "" });
      if (sign) {
        title.ariaSort = sign > 0 ? "ascending" : "descending";
        order.sort((a, b) => sign * (column.values ? column.values[a] - column.values[b] : column.texts[a].localeCompare(column.texts[b])));
      }
      title.onclick = () => {
        root.sorted = { title: column.title, sign: -sign || (column.values ? -1 : 1) };
        draw();
        mark(root.selected);
      };
      head.append(title);
    });
    if (data.action) head.append(make("th"));
    table.createTBody().append(...order.map(line));
    const footer = order.length ? data.more : "Nothing to list.";
    root.style.maxHeight = data.height ? `${data.height}px` : "";
    const focused = root.querySelector("tr:focus-within")?.dataset.id;
    root.replaceChildren(table, ...(footer ? [make("p", { textContent: footer })] : []));
    const again = [...table.tBodies[0].rows].find((line) => focused && line.dataset.id === focused);
    (again?.querySelector("button") ?? again)?.focus({ preventScroll: true });
  }
}
