"""Lewis et al. (2021), *Accurate Imputation and Efficient Data Acquisition with Transformer-based VAEs*.

Beside the paper, read `networks` for its Figure 3, `attention` for its Figure 4, `pvae` for the bound of its section
2.2, and `authors` for the sizes in its code. What we add to it is in `tuning`.
"""
