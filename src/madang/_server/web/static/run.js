// Follows a run's log, and loads the page again when its status changes.
"use strict";
const log = document.getElementById("log");
log.scrollTop = log.scrollHeight;

async function follow(offset) {
  let pause = log.dataset.status === "awaiting approval" || document.hidden ? 4000 : 700;
  try {
    const response = await fetch(`${log.dataset.source}?offset=${offset}`);
    if ([401, 403, 404].includes(response.status)) return;
    if (!response.ok) throw new Error(response.statusText);
    const piece = await response.json();
    if (piece.status !== log.dataset.status) return location.reload();
    const isAtEnd = log.scrollHeight - log.scrollTop - log.clientHeight < 40;
    if (piece.text) log.append(piece.text);
    if (isAtEnd) log.scrollTop = log.scrollHeight;
    offset = piece.offset;
  } catch {
    pause = 3000; // The server may be restarting.
  }
  setTimeout(follow, pause, offset);
}

if (log.dataset.source) follow(log.dataset.offset);
