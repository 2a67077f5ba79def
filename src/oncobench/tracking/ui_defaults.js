// Runs before MLflow's UI. The UI applies a saved view only when its link is first opened; after a
// reload, Back or a click on Home it reads localStorage. This script stores the view there.
(() => {
  // Otherwise the assistant's panel covers a third of the table, and runs open in LLM mode.
  localStorage["mlflow.assistant.fab.autoOpenedOnFirstLoad_v1"] = true;
  localStorage["mlflow.workflowType_v1"] ??= '"machine_learning"';

  const STATE_KEY = /^MLflowLocalStorage-[\d.]+-ExperimentPage-\["(\d+)"\]-ReactComponentState$/;
  const VIEW_PREFIX = "mlflow.sharedViewState.";
  const CACHE_MILLISECONDS = 2000;
  const cache = new Map();

  // Returns the experiment's views, newest first. It is synchronous because getItem is.
  function fetchViews(experimentId) {
    if (!(Date.now() - cache.get(experimentId)?.time < CACHE_MILLISECONDS)) {
      const request = new XMLHttpRequest();
      request.open("GET", `ajax-api/2.0/mlflow/experiments/get?experiment_id=${experimentId}`, false);
      request.send();
      const views = (JSON.parse(request.responseText).experiment.tags ?? [])
        .filter(({ key }) => key.startsWith(VIEW_PREFIX))
        .map(({ key, value }) => ({ ...JSON.parse(value), key: key.slice(VIEW_PREFIX.length) }))
        .filter(({ key, state }) => /^[0-9a-f]+$/.test(key) && state.startsWith("{"))
        .sort((a, b) => b.createdAt - a.createdAt);
      cache.set(experimentId, { time: Date.now(), views });
    }
    return cache.get(experimentId).views;
  }

  // The user's own changes are kept until another view is due.
  function storeView(stateKey, experimentId) {
    const views = fetchViews(experimentId);
    const view = views.find(({ key }) => location.hash.includes(key)) ?? views[0];
    const sourceKey = `oncobench.view.${experimentId}`;
    if (view && (localStorage[sourceKey] !== view.state || !localStorage[stateKey])) {
      localStorage[stateKey] = localStorage[sourceKey] = view.state;
    } else if (!view && localStorage[sourceKey]) {
      // Another workspace was served on this port.
      delete localStorage[stateKey];
      delete localStorage[sourceKey];
    }
  }

  const getItem = Storage.prototype.getItem;
  Storage.prototype.getItem = function (key) {
    const match = this === localStorage && STATE_KEY.exec(key);
    try {
      if (match) storeView(key, match[1]);
    } catch (error) {
      console.warn("oncobench cannot apply the saved view:", error);
    }
    return getItem.call(this, key);
  };

  // The lists of experiments print tags and descriptions verbatim.
  const fetchResponse = window.fetch;
  window.fetch = async (...request) => {
    const response = await fetchResponse(...request);
    if (!response.ok || !response.url.includes("/mlflow/experiments/search?")) return response;
    const page = await response.json();
    for (const experiment of page.experiments ?? []) {
      experiment.tags = (experiment.tags ?? []).filter(({ key }) => !key.startsWith("verdict."));
      for (const tag of experiment.tags.filter(({ key }) => key === "mlflow.note.content")) {
        tag.value = tag.value
          .replace(/\[([^\]]*)\]\(#[^)]*\)/g, "$1")
          .replace(/&#(\d+);/g, (_, code) => String.fromCodePoint(code));
      }
    }
    return Response.json(page);
  };
})();
