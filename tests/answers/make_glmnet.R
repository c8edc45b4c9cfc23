# Writes glmnet's paths and cross-validation curves on data/tall.csv and data/wide.csv to
# data/glmnet.json. Run it in this folder, after make_grid.py.
library(glmnet)
glmnet.control(fdev = 0, devmax = 1, thresh = 1e-18, maxit = 1e8)

row_losses <- list(
  gaussian = function(y, eta) (y - eta)^2 / 2,
  binomial = function(y, eta) log1p(exp(eta)) - y * eta,
  poisson = function(y, eta) exp(eta) - y + ifelse(y > 0, y * (log(y) - eta), 0),
  multinomial = function(y, eta) log(rowSums(exp(eta))) - eta[cbind(seq_along(y), y + 1)]
)
numbers <- function(values) paste0("[", paste(sprintf("%.11g", values), collapse = ", "), "]")

# glmnet's coefficients under proxfit's objective.
objectives <- function(fit, x, y, w, offset, family, alpha, scales) {
  sapply(seq_along(fit$lambda), function(l) {
    beta <- if (is.list(fit$beta)) sapply(fit$beta, function(b) b[, l]) else fit$beta[, l]
    intercept <- if (is.matrix(fit$a0)) fit$a0[, l] else fit$a0[l]
    eta <- sweep(x %*% beta, 2, intercept, "+") + offset
    u <- scales * beta
    sum(w * row_losses[[family]](y, eta)) / sum(w) +
      fit$lambda[l] * sum(alpha * abs(u) + (1 - alpha) * u^2 / 2)
  })
}

one_case <- function(file, family, target, options, alpha = 1, weighted = FALSE, shifted = FALSE,
                     standardize = TRUE, ratio = 0.01, measure = "deviance") {
  table <- read.csv(file.path("data", file))
  x <- as.matrix(table[grep("^x", names(table))])
  y <- table[[target]]
  w <- if (weighted) table$weight else rep(1, nrow(x))
  settings <- list(x = x, y = y, family = family, alpha = alpha, weights = w,
                   offset = if (shifted) table$offset, standardize = standardize)
  fit <- do.call(glmnet, c(settings, nlambda = 15, lambda.min.ratio = ratio))
  cv <- do.call(cv.glmnet, c(settings, list(lambda = fit$lambda, foldid = table$fold,
                                            type.measure = measure)))
  centred <- sweep(x, 2, colSums(w * x) / sum(w))
  scales <- if (standardize) sqrt(colSums(w * centred^2) / sum(w)) else 1
  used <- c(target, "fold", if (weighted) "weight", if (shifted) "offset")
  options <- c(options, "--target", target, "--fold-column fold --path-length 15 --path-ratio",
               ratio, "--l1-ratio", alpha, if (weighted) "--weights weight",
               if (shifted) "--offset offset", if (!standardize) "--no-standardize",
               "--drop", paste(setdiff(names(table), c(colnames(x), used)), collapse = ","))
  sprintf(paste0('{"data": "%s", "options": "%s",\n "lambda": %s,\n "objective": %s,\n',
                 ' "mean": %s,\n "se": %s,\n "chosen": %s}'),
          file, paste(options, collapse = " "), numbers(fit$lambda),
          numbers(objectives(fit, x, y, w, if (shifted) table$offset else 0, family, alpha, scales)),
          numbers(cv$cvm), numbers(cv$cvsd), numbers(c(cv$lambda.min, cv$lambda.1se)))
}

cases <- c(
  one_case("tall.csv", "gaussian", "real", "--loss squared", weighted = TRUE, shifted = TRUE),
  one_case("tall.csv", "gaussian", "real", "--loss squared --metric mae", standardize = FALSE,
           measure = "mae"),
  one_case("wide.csv", "gaussian", "real", "--loss squared", ratio = 0.1),
  one_case("tall.csv", "binomial", "binary", "--loss logistic", alpha = 0.5, weighted = TRUE),
  one_case("tall.csv", "binomial", "binary", "--loss logistic --metric auc", shifted = TRUE,
           measure = "auc"),
  one_case("wide.csv", "binomial", "binary", "--loss logistic", alpha = 0.3, ratio = 0.1),
  one_case("tall.csv", "poisson", "count", "--loss poisson", weighted = TRUE, shifted = TRUE),
  one_case("tall.csv", "poisson", "count", "--loss poisson", alpha = 0.7, standardize = FALSE),
  one_case("tall.csv", "multinomial", "class", "--loss multinomial", alpha = 0.8, weighted = TRUE)
)
writeLines(c("[", paste(cases, collapse = ",\n"), "]"), "data/glmnet.json")
