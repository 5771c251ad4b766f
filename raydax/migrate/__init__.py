"""Lifting what earlier releases stored to today's formats. No other part knows those.

Everything here is a pure function of what was read. A folder is lifted in memory whenever it is
read, and on the disk only by the search or the teaching that holds its lock.
"""
