"""Clinical data: patients and samples, covariates, outcomes and leakage checks."""
