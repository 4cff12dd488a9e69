"""One module for each study, with the protocol and the baselines that they share."""
