// The sections that show one device all show the same one.
function pickDevice(device, layer) {
  for (const list of document.querySelectorAll("select.device")) list.selectedIndex = data.devices.indexOf(device);
  showGains(device);
  showRoofline(device);
  showTrials(device, layer);
}

showOverview();
showHistory();
if (data.devices.length > 0) {
  for (const list of document.querySelectorAll("select.device")) {
    list.append(...data.devices.map((device) => make("option", {}, device.title)));
    list.onchange = () => pickDevice(data.devices[list.selectedIndex]);
  }
  showSides();
  pickDevice(news[0]?.device ?? data.devices[0], news[0]?.layer);
}
for (const id of ["gains", "sides", "roofline", "trials"]) byId(id).hidden = data.devices.length === 0;
for (const link of document.querySelectorAll("nav a")) link.hidden = byId(link.hash.slice(1)).hidden;
