"""The m2HMM filters: the paper's variants and our default."""
