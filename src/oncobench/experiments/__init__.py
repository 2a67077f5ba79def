"""Analyses that schedule cross-validation runs or cache results in the workspace."""
