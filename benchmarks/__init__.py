"""The measurements of docs/figures.md, and the fitting of raydax/spec/learnt.json."""

# These prepare and fit, in this order, and have no tables.
STEPS = {
    "record": "records:record",
    "learn": "learn:learn_start",
    "learn-estimate": "verdict:learn_estimate",
}
# Each takes the `Folders` and yields its tables.
BENCHMARKS = {
    "field": "choosing:field",
    "left-out": "choosing:left_out",
    "labels": "labels:labels",
    "verdict": "verdict:verdict",
    "audits": "audits:audits",
    "media": "media:media",
    "standards": "standards:standards",
    "transform": "standards:transform",
    "sources": "sources:sources",
    "samplers": "samplers:samplers",
    "ensembles": "samplers:ensembles",
    "more-trials": "samplers:more_trials",
    "pruning": "samplers:pruning",
    "gca": "papers:gca",
    "hellinger": "papers:hellinger",
    "hellinger-gap": "hellinger_gap:hellinger_gap",
    "wifi": "papers:wifi",
    "rivals": "papers:rivals",
    "usual-stack": "whole_search:usual_stack",
    "workers": "whole_search:workers",
    "driver": "whole_search:driver",
    "textbook": "shared_work:shared_work",
    "time-limit": "sizes:time_limit",
    "sizes": "sizes:sizes",
}
