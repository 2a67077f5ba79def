"""Input validation, prediction and external validation for a model fitted on all patients."""
