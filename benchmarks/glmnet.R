# cv.glmnet in an outer loop. Prints its seconds, then each outer fold's loss.
suppressMessages(library(glmnet))
arguments <- commandArgs(trailingOnly = TRUE)
read <- function(name) scan(file.path(arguments[1], name), quiet = TRUE)
family <- arguments[2]
y <- read("y")
X <- matrix(readBin(file.path(arguments[1], "X"), "double", 1e8), nrow = length(y), byrow = TRUE)
outer <- read("outer")
inner <- matrix(read("inner"), nrow = length(y), byrow = TRUE)
penalties <- read("penalties")

nested <- function() {
  sapply(1:5, function(k) {
    train <- outer != k
    fit <- cv.glmnet(X[train, ], y[train], family = family, alpha = as.numeric(arguments[3]),
                     lambda = penalties, foldid = inner[train, k])
    predicted <- predict(fit, X[!train, ], s = "lambda.min", type = "response")
    truth <- y[!train]
    if (family == "gaussian") mean((truth - predicted)^2)
    else -mean(log(ifelse(truth == 1, predicted, 1 - predicted)))
  })
}
losses <- nested()
cat(median(replicate(3, system.time(nested())[["elapsed"]])), losses, "\n")
