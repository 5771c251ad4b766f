objective: probe:agreement
parameters:
  adapter: probe:Probe
  shift: {low: -1.0, high: 1.0, cheap: true}
