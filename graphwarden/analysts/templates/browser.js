// Runs before Browser, and gives this tab one dataset's style, saved queries and guide.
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

  // All tabs write to one store, at any moment. So ours is added as Browser reads from it.
  const besideTheirs = (added) => (stored) => (
    [...(stored || []).filter(({id}) => !`${id}`.startsWith("graphwarden")), ...added]
  );
  const stamp = {caption: JSON.stringify(ours?.style)};
  const additions = new Map(Object.entries({
    "neo4j.folders": besideTheirs(
      ours ? [{id: "graphwarden", name: `Graphwarden: ${ours.dataset}`}] : [],
    ),
    "neo4j.documents": besideTheirs(Object.entries(ours?.queries || {}).map(([name, content]) => (
      {id: `graphwarden-${name}`, folder: "graphwarden", content}
    ))),
    // The style itself says which it is, so that the user's adjustments last until it changes.
    "neo4j.grass": (stored) => (
      !ours || stored?.["node.GraphwardenStyle"]?.caption === stamp.caption
        ? stored : {...ours.style, "node.GraphwardenStyle": stamp}
    ),
    // `autoComplete` would draw every event between two busy entities.
    "neo4j.settings": (stored) => ({...stored, autoComplete: false, initCmd: ":server status"}),
  }));
  const getStored = Storage.prototype.getItem;
  Storage.prototype.getItem = function (name) {
    const text = getStored.call(this, name);
    if (this !== localStorage || !additions.has(name)) return text;
    const value = additions.get(name)(JSON.parse(text));
    return value && JSON.stringify(value);
  };
  if (!ours) return;  // the dataset was dropped
  sessionStorage.setItem("graphwarden", key);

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
