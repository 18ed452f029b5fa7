// The sections that show one device all show the same one.
function pickDevice(device, layer) {
  for (const list of document.querySelectorAll("select.device")) list.selectedIndex = data.devices.indexOf(device);
  showGains(device);
  showRoofline(device);
  showTrials(device, layer);
}

showOverview();
showNetworks();
showHistory();
if (data.devices.length > 0) {
  for (const list of document.querySelectorAll("select.device")) {
    list.append(...data.devices.map((device) => make("option", {}, device.title)));
    list.onchange = () => pickDevice(data.devices[list.selectedIndex]);
  }
  showSides();
  const first = news.find((series) => !series.isNetwork);
  pickDevice(first?.device ?? data.devices[0], first?.layer);
}
for (const id of ["gains", "sides", "roofline", "trials"]) byId(id).hidden = data.devices.length === 0;
for (const link of document.querySelectorAll("nav a")) link.hidden = byId(link.hash.slice(1)).hidden;
