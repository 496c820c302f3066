// Runs before Browser, and stores one dataset's style, saved queries and guide where Browser keeps
// the user's own. All tabs share that store, but each reads it only once, right after this.
(() => {
  const PLACEHOLDER = {{ placeholder|tojson }}, GUIDE = {{ guide|tojson }};
  const address = new URL(location);
  const named = address.searchParams.get("graphwarden");
  const key = named || sessionStorage.getItem("graphwarden") || {{ latest|tojson }};
  const file = (type) => new URL(`graphwarden-${encodeURIComponent(key)}.${type}`, location).href;

  const request = new XMLHttpRequest();
  request.open("GET", `${file("json")}?${Date.now()}`, false);  // Browser must wait for it
  request.send();
  const ours = request.status === 200 ? JSON.parse(request.responseText) : null;

  const read = (name) => JSON.parse(localStorage.getItem(`neo4j.${name}`));
  const write = (name, value) => localStorage.setItem(`neo4j.${name}`, JSON.stringify(value));
  const theirs = (name) => (read(name) || []).filter(({id}) => !`${id}`.startsWith("graphwarden"));
  write("folders", theirs("folders"));
  write("documents", theirs("documents"));
  write("settings", {
    ...read("settings"),
    autoComplete: false,  // it would draw every event between two busy entities
    initCmd: ":server status",
  });
  if (!ours) return;  // the dataset was dropped
  sessionStorage.setItem("graphwarden", key);

  write("folders", [...read("folders"), {id: "graphwarden", name: `Graphwarden: ${ours.dataset}`}]);
  write("documents", [
    ...read("documents"),
    ...Object.entries(ours.queries).map(([name, content]) => (
      {id: `graphwarden-${name}`, folder: "graphwarden", content}
    )),
  ]);
  // The style itself says which it is, so that the user's adjustments last until it changes.
  const stamp = {caption: JSON.stringify(ours.style)};
  if (read("grass")?.["node.GraphwardenStyle"]?.caption !== stamp.caption) {
    write("grass", {...ours.style, "node.GraphwardenStyle": stamp});
  }
  if (!address.searchParams.has("cmd")) {
    address.searchParams.set("cmd", "edit");
    address.searchParams.set("arg", ours.firstQuery);
    history.replaceState(null, "", address);
  }

  // The server names one guide for all who log in. This tab gets that of its dataset.
  const fetchAsAsked = window.fetch;
  window.fetch = (url, options) => (
    fetchAsAsked(`${url}`.endsWith(GUIDE) ? file("html") : url, options)
  );

  // An id that is typed into the guide once goes into its queries on every later step.
  const chosen = {};
  const fillIn = () => {
    for (const field of document.querySelectorAll("input[data-asks]")) {
      if (field !== document.activeElement) field.value = chosen[field.dataset.asks] || "";
    }
    for (const slot of document.querySelectorAll("span[data-shows]")) {
      const literal = JSON.stringify(chosen[slot.dataset.shows] || PLACEHOLDER);
      if (slot.textContent !== literal) slot.textContent = literal;
    }
  };
  document.addEventListener("input", ({target}) => {
    if (!target.dataset.asks) return;
    // Browser's tables show text in quotes, which are easily copied with it.
    chosen[target.dataset.asks] = target.value.trim().replace(/^"(.*)"$/, "$1");
    fillIn();
  });
  new MutationObserver(fillIn).observe(document, {childList: true, subtree: true});
})();
