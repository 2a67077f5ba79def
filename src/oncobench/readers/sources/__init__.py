"""Dataset sources: TOML files, cBioPortal studies and TCGA's curated clinical table."""
