# Complete each sample in a CSV file with mice.
# Usage: Rscript inference.R IN OUT METHOD TABLES LABEL_COLUMN...
arguments <- commandArgs(trailingOnly = TRUE)
samples <- read.csv(arguments[1])
method <- if (arguments[3] != "default") arguments[3]
labels <- arguments[-(1:4)]

complete_sample <- function(sample) {
  seed <- sample$seed[1]
  sample$seed <- NULL
  sample[labels] <- lapply(sample[labels], factor)
  time <- system.time(
    imputed <- mice::mice(sample, m = as.integer(arguments[4]), method = method, seed = seed, printFlag = FALSE)
  )
  cbind(mice::complete(imputed, "long"), seed = seed, seconds = time[["user.self"]] + time[["sys.self"]])
}

invisible(loadNamespace("mice"))  # before any clock starts
write.csv(do.call(rbind, lapply(split(samples, samples$seed), complete_sample)), arguments[2], row.names = FALSE)
