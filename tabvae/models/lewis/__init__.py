"""Lewis et al. (2021), *Accurate Imputation and Efficient Data Acquisition with Transformer-based VAEs*.

Beside the paper, read `networks` for its Figure 3, `attention` for its Figure 4, and `pvae` for the bound of its
section 2.2. `sizes` has the authors' sizes and ours. What we add is in `additions`, and for images in `pixels`.
"""
