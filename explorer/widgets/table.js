// A table with bars in its cells. Names are only ever set as text.
const make = (tag, properties) => Object.assign(document.createElement(tag), properties);

function cell(column, row) {
  const made = make("td", { className: column.values ? `number ${column.look}` : "" });
  made.append(make("span", { textContent: column.texts[row] }));
  if (column.under) made.append(make("small", { textContent: column.under[row] }));
  if (column.look === "plain" || !column.values) return made;
  const value = column.values[row];
  const low = Math.min(0, ...column.values);
  const span = Math.max(0, ...column.values) - low || 1;
  made.classList.toggle("negative", value < 0);
  made.style.setProperty("--start", (Math.min(0, value) - low) / span);
  made.style.setProperty("--size", column.look === "bar" ? Math.abs(value) / span : Math.min(1, Math.abs(value)));
  return made;
}

export default function ({ parentElement, data, setTriggerValue }) {
  const root = parentElement.querySelector(".kpar-table") ?? parentElement.appendChild(make("div", { className: "kpar-table" }));
  root.send = (event, row) => setTriggerValue(event, { value: data.ids[row] });
  const content = JSON.stringify({ ...data, selected: null });
  if (root.content !== content) {
    root.content = content;
    root.sorted = null;
    draw();
    if (!data.action) root.scrollTop = 0; // a list that is being edited keeps its place
  }
  mark(data.selected);

  function mark(id) {
    root.selected = id;
    for (const line of root.querySelectorAll("tbody tr")) line.ariaSelected = Boolean(data.ids) && line.dataset.id === id;
  }

  function line(row) {
    const made = make("tr");
    made.append(...data.columns.map((column) => cell(column, row)));
    if (data.ids) made.dataset.id = data.ids[row];
    if (data.selectable) {
      made.tabIndex = 0;
      made.onclick = () => (mark(data.ids[row]), root.send("selected", row));
      made.onkeydown = (event) => event.key === "Enter" && event.target === made && made.click();
    }
    if (data.action) {
      const onclick = (event) => (event.stopPropagation(), root.send("acted", row));
      made.appendChild(make("td", { className: "number" })).append(make("button", { textContent: data.action, onclick }));
    }
    return made;
  }

  function draw() {
    const order = [...data.columns[0].texts.keys()];
    const table = make("table");
    const head = table.createTHead().insertRow();
    data.columns.forEach((column, place) => {
      const sign = root.sorted?.place === place ? root.sorted.sign : 0;
      const title = make("th", { textContent: column.title, title: column.hint, className: column.values ? `number ${column.look}` : "" });
      if (sign) {
        title.ariaSort = sign > 0 ? "ascending" : "descending";
        order.sort((a, b) => sign * (column.values ? column.values[a] - column.values[b] : column.texts[a].localeCompare(column.texts[b])));
      }
      title.onclick = () => {
        root.sorted = { place, sign: -sign || (column.values ? -1 : 1) };
        draw();
        mark(root.selected);
      };
      head.append(title);
    });
    if (data.action) head.append(make("th"));
    table.createTBody().append(...order.map(line));
    const footer = order.length ? data.more : "Nothing to list.";
    root.style.maxHeight = data.height ? `${data.height}px` : "";
    root.replaceChildren(table, ...(footer ? [make("p", { textContent: footer })] : []));
  }
}
