"""A user's own data, read as a search reads it."""

from raydax.data.own import open_table, sources_from, sources_in, sources_of_arrays, table_of_arrays
from raydax.data.stacking import DomainTable
from raydax.spec.reading import ReadOptions


def load_own(source, target, options):
    return sources_from({"source": source}, options).with_target(target)


def load_arrays(X, y, X_target, y_target=None, options=None, **by_row):
    options = options or ReadOptions()
    sources = sources_of_arrays(X, y, options, **by_row)
    return sources.with_target(table_of_arrays(X_target, y_target, "_target", options))


def load_table(path, options, source, target):
    whole = DomainTable(open_table(path, "the table", options), options.domain)
    return sources_in(whole, [source], options).with_part(whole, [source], target)
