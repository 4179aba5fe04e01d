"""Routes, the commits at their heads, and the pushes that move them."""
