"""Draw: resampling schemes, and the splitters built on them."""
