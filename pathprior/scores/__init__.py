"""From SNP statistics to gene scores, and the correlation between genes."""
