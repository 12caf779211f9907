// Starting the page.

import { repeat } from "./api.js";
import { refreshCandidates } from "./candidates.js";
import { byId } from "./dom.js";
import { watchObject } from "./object.js";
import { refreshStatus } from "./status.js";

byId("search").onsubmit = (event) => {
  event.preventDefault();
  location.hash = encodeURIComponent(event.target.object.value.trim());
};

watchObject();
repeat(refreshStatus, 2);
repeat(refreshCandidates, 3);
