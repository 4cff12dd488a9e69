"""The path under which `tabvae_study` was released. `tabvae.aliases` answers for its modules."""

from tabvae_study import compare

__all__ = ["compare"]
