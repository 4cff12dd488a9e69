# Complete each sample in a CSV file with mice.
# Usage: Rscript inference.R IN OUT METHOD TABLES LABEL_COLUMN...
# METHOD is one of mice's, or "default". "guarded" is the default with mice's guard against collinearity left on.
arguments <- commandArgs(trailingOnly = TRUE)
samples <- read.csv(arguments[1])
method <- if (!arguments[3] %in% c("default", "guarded")) arguments[3]
eps <- if (arguments[3] == "guarded") 1e-4 else 0
labels <- arguments[-(1:4)]

complete_sample <- function(sample) {
  seed <- sample$seed[1]
  sample$seed <- NULL
  sample[labels] <- lapply(sample[labels], factor)
  time <- system.time(
    imputed <- mice::mice(sample, as.integer(arguments[4]), method, eps = eps, seed = seed, printFlag = FALSE)
  )
  if (!is.null(imputed$loggedEvents)) message("Sample ", seed, ": mice dropped ", toString(unique(imputed$loggedEvents$out)))
  cbind(mice::complete(imputed, "long"), seed = seed, seconds = time[["user.self"]] + time[["sys.self"]])
}

invisible(loadNamespace("mice"))  # before any clock starts
write.csv(do.call(rbind, lapply(split(samples, samples$seed), complete_sample)), arguments[2], row.names = FALSE)
