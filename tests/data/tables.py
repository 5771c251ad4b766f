"""One table of several domains, read as a search reads it."""

from raydax.data.own import open_table, sources_in
from raydax.data.stacking import DomainTable


def load_table(path, options, source, target):
    whole = DomainTable(open_table(path, "the table", options), options.domain)
    return sources_in(whole, [source], options).with_part(whole, [source], target)
