"""`raydax audit`: drawing target rows at random, and judging the model by their labels."""
