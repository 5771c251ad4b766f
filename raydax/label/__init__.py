"""`raydax label`: asking for a few labels, in a table or in the terminal, and teaching them."""
