"use strict";
const filters = document.getElementById("filters");
if (filters) {
  const apply = () => {
    const wanted = [...new FormData(filters)].filter(([, value]) => value);
    let shown = 0, all = 0;
    for (const lane of document.querySelectorAll(".lane")) {
      const before = shown;
      for (const row of lane.querySelectorAll(".row")) {
        row.hidden = wanted.some(([name, value]) => row.dataset[name] !== value);
        shown += !row.hidden;
        all++;
      }
      lane.hidden = shown === before;
    }
    filters.querySelector("output").value = `${shown.toLocaleString("en")} of ${all.toLocaleString("en")} shown`;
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
