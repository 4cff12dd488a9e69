"""`python -m` needs a real file, where an import can do with an alias."""

from tabvae_study.reproduce import check, command, faults, main, waiting_for

__all__ = ["check", "faults", "main", "waiting_for"]

if __name__ == "__main__":
    command()
