# Times the arithmetic of a checkout's two metric scripts: the statements from "Calculate" up to "Create output".
# Arguments: the checkout, a file of two row-major float64 matrices, their rows, their genes, and the rounds.
arguments <- commandArgs(trailingOnly = TRUE)
sizes <- as.integer(arguments[3:5])
file <- file(arguments[2], "rb")
next_matrix <- function() matrix(readBin(file, "double", sizes[1] * sizes[2]), sizes[1], byrow = TRUE)
scope <- list2env(list(de_test_X = next_matrix(), prediction_X = next_matrix(), cat = function(...) NULL))

arithmetic <- function(metric) {
  statements <- parse(file.path(arguments[1], "src/metrics", metric, "script.R"))
  place <- function(words) which(startsWith(as.character(statements), paste0("cat(\"", words)))[1]
  statements[place("Calculate"):(place("Create output") - 1)]
}
statements <- c(arithmetic("mean_rowwise_error"), arithmetic("mean_rowwise_correlation"))

invisible(loadNamespace("proxyC"))
options(proxyC.threads = 1)
times <- replicate(sizes[3], system.time(eval(statements, scope)))
names <- ls(scope, pattern = "^mean_rowwise_")
cat(sprintf(
  "{\"wall\": %f, \"cpu\": %f, \"values\": {%s}}\n",
  median(times["elapsed", ]),
  median(times["user.self", ] + times["sys.self", ]),
  paste(sprintf("\"%s\": %.17g", names, unlist(mget(names, scope))), collapse = ", ")
))
