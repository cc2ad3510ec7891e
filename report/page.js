"use strict";
const filters = document.getElementById("filters");
if (filters) {
  const rows = document.querySelectorAll(".row");
  const apply = () => {
    const wanted = [...new FormData(filters)].filter(([, value]) => value);
    let shown = 0;
    for (const row of rows) {
      row.hidden = wanted.some(([name, value]) => row.dataset[name] !== value);
      shown += !row.hidden;
    }
    for (const group of document.querySelectorAll(".lane, .sheet")) group.hidden = !group.querySelector(".row:not([hidden])");
    filters.querySelector("output").value = `${shown.toLocaleString("en")} of ${rows.length.toLocaleString("en")} shown`;
  };
  filters.hidden = false;
  filters.addEventListener("change", apply);
  apply();
}

let opened = [];
addEventListener("beforeprint", () => {
  opened = [...document.querySelectorAll("#incidents details:not([open])")];
  for (const details of opened) details.open = true;
});
addEventListener("afterprint", () => {
  for (const details of opened) details.open = false;
});
