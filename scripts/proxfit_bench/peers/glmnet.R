# Serves glmnet.py: each request is a line ("ready", a tolerance, or "save"), and so is each answer.
suppressMessages(library(glmnet))

read_doubles <- function(name) readBin(name, "double", file.size(name) / 8)

y <- read_doubles("y")
x <- if (file.exists("p")) {
  starts <- read_doubles("p")
  sparseMatrix(
    i = read_doubles("i"), p = starts, x = read_doubles("x"), index1 = FALSE,
    dims = c(length(y), length(starts) - 1)
  )
} else {
  matrix(read_doubles("x"), nrow = length(y))
}
family <- commandArgs(trailingOnly = TRUE)
lambda <- read_doubles("lambda")
alpha <- read_doubles("alpha")
intercept <- read_doubles("intercept") == 1
folds <- if (file.exists("folds")) read_doubles("folds")
if (!is.null(folds)) doParallel::registerDoParallel(cores = read_doubles("threads"))

solve_with <- function(solver, tolerance, ...) {
  solver(x, y,
    family = family, lambda = lambda, alpha = alpha, intercept = intercept,
    standardize = FALSE, control = list(thresh = tolerance, maxit = 1e8), ...
  )
}

# Triplets from 0: the row is step * classes + class, and column 0 is the intercept.
save_coefficients <- function(fit) {
  tables <- c(coef(fit))
  triplets <- lapply(seq_along(tables), function(class) {
    cells <- summary(tables[[class]])
    cbind((cells$j - 1) * length(tables) + class - 1, cells$i - 1, cells$x)
  })
  writeBin(as.double(do.call(rbind, triplets)), "coefficients")
}

requests <- file("stdin", "r")
while (length(request <- readLines(requests, 1))) {
  if (request == "save") {
    save_coefficients(fit)
    invisible(gc())
  } else if (request != "ready") {
    fit <- if (is.null(folds)) {
      solve_with(glmnet, as.double(request))
    } else {
      solve_with(cv.glmnet, as.double(request), foldid = folds, parallel = TRUE)$glmnet.fit
    }
  }
  cat("done\n")
  flush(stdout())
}
