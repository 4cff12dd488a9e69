"""What we build on the papers' algorithms: the two estimators, their groups, and the checks of their assumptions."""
