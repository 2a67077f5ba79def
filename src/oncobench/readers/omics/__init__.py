"""Omics data: mutation calls, gene panels, numeric matrices and gene symbols."""
