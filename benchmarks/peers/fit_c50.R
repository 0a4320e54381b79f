# Arguments: whether to make rules, the trials, and then pairs of CSV files. For each pair, fits
# C5.0 to the first and prints seconds, accuracy on the second, rules, and C5.0's own seconds.
library(C50)
given <- commandArgs(trailingOnly = TRUE)
paths <- given[-(1:2)]
for (place in seq(1, length(paths), by = 2)) {
  rows <- read.csv(paths[place], na.strings = "?", stringsAsFactors = TRUE)
  fresh <- read.csv(paths[place + 1], na.strings = "?", colClasses = sapply(rows, class))
  for (name in names(Filter(is.factor, rows))) {
    fresh[[name]] <- factor(fresh[[name]], levels(rows[[name]]))
  }
  inputs <- rows[-ncol(rows)]
  seconds <- system.time(
    model <- C5.0(inputs, rows[[ncol(rows)]], rules = given[1] == "True", trials = as.integer(given[2]))
  )[["elapsed"]]
  right <- sum(predict(model, fresh[-ncol(fresh)]) == fresh[[ncol(fresh)]], na.rm = TRUE)
  own <- sub(".*Time: ([0-9.]+) secs.*", "\\1", model$output)
  cat(seconds, right / nrow(fresh), sum(model$size), own, "\n")
}
