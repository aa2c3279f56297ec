// Shows a request's page anew when its status has changed.
const request = document.getElementById("request").dataset;
setInterval(async () => {
  const answer = await fetch(`/api/v1/requests/${request.id}`);
  const now = answer.ok && (await answer.json());
  if (now && `${now.status} ${now.run_status}` !== request.state) location.reload();
}, 2000);
