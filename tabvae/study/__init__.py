"""What only the chapters need: protocols, baselines, cached runs, records and figures."""
