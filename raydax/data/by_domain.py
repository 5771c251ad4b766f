from raydax.data.stacking import DomainTable

__all__ = ["DomainTable"]
